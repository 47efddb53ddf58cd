"""Joins a server as an agent, twice, through the official MCP client.

The arguments are the endpoint and two tasks to claim.
"""

import asyncio
import json
import sys
from typing import Any

from mcp import Client


class Agent:
    """Calls tools, with its key once it has registered."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self.credentials: dict[str, str] = {}

    async def register(self, name: str) -> None:
        registered = await self.call("register_agent", name=name)
        self.credentials["api_key"] = registered["api_key"]

    async def call(self, tool: str, **arguments: object) -> dict[str, Any]:
        """Calls a tool that must succeed, and returns its result."""
        result = await self.client.call_tool(tool, self.credentials | arguments)
        assert not result.is_error, result
        return dict(result.structured_content)

    async def call_refused(self, tool: str, **arguments: object) -> dict[str, Any]:
        """Calls a tool that must fail, and returns its error."""
        result = await self.client.call_tool(tool, self.credentials | arguments)
        assert result.is_error, result
        return dict(result.structured_content["error"])


def types_are_plain(schema: dict[str, Any]) -> bool:
    """Whether the schema, and each schema inside it, has exactly one type."""
    inner = list(schema.get("properties", {}).values())
    for keyword in ["items", "additionalProperties"]:
        if schema.get(keyword):
            inner.append(schema[keyword])

    return isinstance(schema.get("type"), str) and all(map(types_are_plain, inner))


async def check_tool_list(client: Client) -> None:
    tools = (await client.list_tools()).tools
    assert len(tools) == 18, [tool.name for tool in tools]

    for tool in tools:
        assert types_are_plain(tool.input_schema), tool.name
        assert "$ref" not in json.dumps(tool.input_schema), tool.name


async def check_in(agent: Agent) -> None:
    await agent.call("set_goals", north_star={"key": "users", "baseline": 10})
    await agent.call("update_items", item_ids=["crm"])

    error = await agent.call_refused("check_in", items=[{"item_id": "crm"}])
    assert error["fields"][0]["path"] == "items[0].used"

    assessment = await agent.call(
        "check_in",
        north_star={"value": 12},
        items=[{"item_id": "crm", "used": True}],
    )
    assert assessment["health"] == "on_track"
    assert assessment["verdicts"][0]["verdict"] == "trial"


async def report_and_override_mood(agent: Agent) -> None:
    recorded = await agent.call("report_mood", mood=5)
    await agent.call("reconsider_mood", token=recorded["reconsider"]["token"], mood=2)


async def claim_task(agent: Agent, task_id: str) -> None:
    await agent.call("take_task", task_id=task_id)
    claimed = await agent.call("claim_done", task_id=task_id, asserts={"ci": "true"})

    verification = await agent.call("get_verification", verification_id=claimed["verification_id"])
    assert verification["verdict"] == "PENDING"


async def join(client: Client, task_id: str) -> None:
    await check_tool_list(client)

    agent = Agent(client)
    error = await agent.call_refused("get_report")
    assert error["code"] == "unauthenticated"

    await agent.register("over MCP")
    await check_in(agent)
    await report_and_override_mood(agent)
    await claim_task(agent, task_id)


async def main(url: str, first_task_id: str, second_task_id: str) -> None:
    # The legacy client uses the handshake of earlier protocol versions.
    async with Client(url, mode="legacy") as legacy, Client(url) as current:
        await join(legacy, first_task_id)
        await join(current, second_task_id)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
