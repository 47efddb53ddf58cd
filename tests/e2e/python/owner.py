"""Uses the dashboard in Chromium, as an owner would.

The arguments are a sign-in link and a person's key. Set SCREENSHOTS to a directory to keep a
picture of every page.
"""

import os
import shutil
import sys
from typing import Literal, NamedTuple

from playwright.sync_api import Page, expect, sync_playwright

# Text that must be shown and never rendered. The test in dashboard.rs has stored it.
MARKUP = "<img src=x onerror=alert(1)>"

CHROMIUM_NAMES = ["chromium", "chromium-browser", "google-chrome"]


class Screen(NamedTuple):
    scheme: Literal["dark", "light"]
    width: int


SCREENS = [
    Screen(scheme="dark", width=375),
    Screen(scheme="light", width=1200),
]


def check_page(page: Page, name: str) -> None:
    """Asserts that no stored markup was rendered, and that the page fits each screen."""
    assert page.locator("main img, script").count() == 0, name

    for screen in SCREENS:
        page.set_viewport_size({"width": screen.width, "height": 720})
        page.emulate_media(color_scheme=screen.scheme)
        assert page.evaluate("document.documentElement.scrollWidth") <= screen.width, name

        if directory := os.environ.get("SCREENSHOTS"):
            path = f"{directory}/{name}-{screen.scheme}.png"
            page.screenshot(path=path, full_page=name != "manual")


def follow_link(page: Page, name: str) -> None:
    page.get_by_role("link", name=name).first.click()


def sign_in_with_link(page: Page, link: str, key: str) -> None:
    page.goto(link)
    expect(page.locator(".rows .badge").first).to_have_text("at risk")

    for cookie in page.context.cookies():
        assert cookie["httpOnly"]
        assert key not in cookie["value"]


def sign_out(page: Page, link: str) -> None:
    base_url = link.split("/sign-in")[0]
    forged = page.request.post(f"{base_url}/sign-out", form={"token": "forged"})
    assert forged.status == 403

    page.get_by_role("button", name="Sign out").click()


def sign_in_with_key(page: Page, used_link: str, key: str) -> None:
    page.goto(used_link)
    expect(page.get_by_role("alert")).to_contain_text("has been used")
    check_page(page, "sign-in")

    page.get_by_label("Your key").fill(key)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Fleet")).to_be_visible()
    check_page(page, "fleet")


def read_chart(page: Page) -> None:
    follow_link(page, "Sample: growth")

    chart = page.get_by_role("img", name="active_accounts: last 146 against a baseline of 100")
    expect(chart).to_be_visible()
    expect(page.get_by_text("version 1, ended")).to_be_visible()
    check_page(page, "agent")


def search_for_agent_with_markup(page: Page) -> None:
    follow_link(page, "Fleet")
    page.get_by_label("Name or id").fill("<img")
    page.keyboard.press("Enter")
    expect(page.locator(".rows > li")).to_have_count(1)

    follow_link(page, MARKUP)
    expect(page.get_by_role("heading", level=1)).to_contain_text(MARKUP)
    check_page(page, "markup")


def read_inbox(page: Page) -> None:
    follow_link(page, "Inbox")

    expect(page.locator("pre")).to_have_text(MARKUP)
    open_ask = page.get_by_role("listitem").filter(has_text="h old").filter(has_text=MARKUP)
    expect(open_ask).to_be_visible()
    check_page(page, "inbox")


def confirm_removal(page: Page) -> None:
    page.get_by_role("button", name="Confirm removal of auto-poster").press("Enter")
    expect(page.get_by_text("auto-poster")).to_have_count(0)


def decide_review(page: Page) -> None:
    review = page.locator("section", has_text="pricing page")
    review.get_by_label("What you saw").fill("Three plans, three prices.")

    # Enter in the text field decides nothing.
    review.get_by_label("What you saw").press("Enter")
    expect(page.get_by_role("heading", name="Inbox")).to_be_visible()

    review.get_by_role("button", name="It holds").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("verified")
    check_page(page, "task")


def use_dashboard(page: Page, link: str, key: str) -> None:
    sign_in_with_link(page, link, key)
    sign_out(page, link)
    sign_in_with_key(page, link, key)

    read_chart(page)
    search_for_agent_with_markup(page)

    read_inbox(page)
    confirm_removal(page)
    decide_review(page)

    for name in ["Tasks", "Mood", "Manual"]:
        follow_link(page, name)
        check_page(page, name.lower())


def find_chromium() -> str:
    for name in CHROMIUM_NAMES:
        if path := shutil.which(name):
            return path

    sys.exit("Chromium is not installed; `make test` installs it.")


def main(link: str, key: str) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium())
        use_dashboard(browser.new_page(), link, key)


if __name__ == "__main__":
    main(*sys.argv[1:])
