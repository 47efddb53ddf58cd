"""Joins a server through the official MCP client. The arguments are the endpoint and a task to claim."""

import asyncio
import json
import sys
from typing import Any

from mcp import Client


def types_are_plain(schema: dict[str, Any]) -> bool:
    inner = [*schema.get("properties", {}).values(), *filter(None, map(schema.get, ["items", "additionalProperties"]))]
    return isinstance(schema.get("type"), str) and all(map(types_are_plain, inner))


async def join(client: Client, task_id: str) -> None:
    key: dict[str, str] = {}

    async def call(tool: str, refused: bool = False, **arguments: object) -> dict[str, Any]:
        result = await client.call_tool(tool, key | arguments)
        assert result.is_error == refused, result
        return dict(result.structured_content)

    tools = (await client.list_tools()).tools
    assert len(tools) == 13, [tool.name for tool in tools]
    assert all(types_are_plain(tool.input_schema) and "$ref" not in json.dumps(tool.input_schema) for tool in tools)
    assert (await call("get_report", refused=True))["error"]["code"] == "unauthenticated"

    key["api_key"] = (await call("register_agent", name="over MCP"))["api_key"]
    await call("set_goals", north_star={"key": "users", "baseline": 10})
    await call("update_items", item_ids=["crm"])
    slip = await call("check_in", refused=True, items=[{"item_id": "crm"}])
    assert slip["error"]["fields"][0]["path"] == "items[0].used"
    checked = await call("check_in", north_star={"value": 12}, items=[{"item_id": "crm", "used": True}])
    assert (checked["health"], checked["verdicts"][0]["verdict"]) == ("on_track", "trial")
    await call("reconsider_mood", token=(await call("report_mood", mood=5))["reconsider"]["token"], mood=2)
    await call("take_task", task_id=task_id)
    claimed = await call("claim_done", task_id=task_id, asserts={"ci": "true"})
    assert (await call("get_verification", verification_id=claimed["verification_id"]))["verdict"] == "PENDING"


async def main(url: str, *task_ids: str) -> None:
    # With the handshake of earlier protocol versions, and without.
    async with Client(url, mode="legacy") as earlier, Client(url) as current:
        for client, task_id in zip([earlier, current], task_ids, strict=True):
            await join(client, task_id)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
