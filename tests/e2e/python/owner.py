"""Uses the dashboard in Chromium, as an owner would. The arguments are a sign-in link and a person's key.

Set SCREENSHOTS to a directory to keep a picture of every page.
"""

import os
import shutil
import sys

from playwright.sync_api import Page, expect, sync_playwright

MARKUP = "<img src=x onerror=alert(1)>"


def inspect(page: Page, name: str) -> None:
    """No markup came alive, and the page fits a phone."""
    assert page.locator("main img, script").count() == 0, name
    for scheme, width in [("dark", 375), ("light", 1200)]:
        page.set_viewport_size({"width": width, "height": 720})
        page.emulate_media(color_scheme="dark" if scheme == "dark" else "light")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        if directory := os.environ.get("SCREENSHOTS"):
            page.screenshot(path=f"{directory}/{name}-{scheme}.png", full_page=name != "manual")


def visit(page: Page, link: str, key: str) -> None:
    def go(name: str) -> None:
        page.get_by_role("link", name=name).first.click()

    page.goto(link)
    expect(page.locator(".rows .badge").first).to_have_text("at risk")
    assert all(cookie["httpOnly"] and key not in cookie["value"] for cookie in page.context.cookies())
    base = link.split("/sign-in")[0]
    assert page.request.post(f"{base}/sign-out", form={"token": "forged"}).status == 403
    page.get_by_role("button", name="Sign out").click()
    page.goto(link)
    expect(page.get_by_role("alert")).to_contain_text("has been used")
    inspect(page, "sign-in")
    page.get_by_label("Your key").fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Fleet")).to_be_visible()
    inspect(page, "fleet")

    go("Sample: growth")
    expect(page.get_by_role("img", name="active_accounts: last 146 against a baseline of 100")).to_be_visible()
    expect(page.get_by_text("version 1, ended")).to_be_visible()
    inspect(page, "agent")
    go("Fleet")
    page.get_by_label("Name or id").fill("<img")
    page.keyboard.press("Enter")
    expect(page.locator(".rows > li")).to_have_count(1)
    go(MARKUP)
    expect(page.get_by_role("heading", level=1)).to_contain_text(MARKUP)
    inspect(page, "markup")

    go("Inbox")
    expect(page.locator("pre")).to_have_text(MARKUP)
    expect(page.get_by_role("listitem").filter(has_text="h old").filter(has_text=MARKUP)).to_be_visible()
    inspect(page, "inbox")
    page.get_by_role("button", name="Confirm removal of auto-poster").press("Enter")
    expect(page.get_by_text("auto-poster")).to_have_count(0)
    review = page.locator("section", has_text="pricing page")
    review.get_by_label("What you saw").fill("Three plans, three prices.")
    review.get_by_label("What you saw").press("Enter")
    expect(page.get_by_role("heading", name="Inbox")).to_be_visible()
    review.get_by_role("button", name="It holds").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("verified")
    inspect(page, "task")
    for name in ["Tasks", "Mood", "Manual"]:
        go(name)
        inspect(page, name.lower())


if __name__ == "__main__":
    with sync_playwright() as playwright:
        program = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])))
        browser = playwright.chromium.launch(executable_path=program)
        visit(browser.new_page(), *sys.argv[1:])
