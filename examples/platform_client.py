r"""A platform registers one of its agents, and checks in for it, over gRPC.

Generate the stubs once, from the repository's root, and then run it:

    pip install grpcio-tools
    mkdir -p stubs
    python -m grpc_tools.protoc -Iproto --python_out=stubs --grpc_python_out=stubs \
        $(find proto -name '*.proto')
    PYTHONPATH=stubs MUSTER_API_KEY=<a platform's key> \
        python examples/platform_client.py 127.0.0.1:50051
"""

import json
import os
import sys
import uuid

import grpc
from muster.ingest.v1 import agents_pb2, agents_pb2_grpc, check_ins_pb2, check_ins_pb2_grpc
from muster.rules.v1 import assessment_pb2, check_in_pb2

# Given a headless Service, as dns:///ingest.muster:50051, this spreads calls over its replicas.
# Only the calls that are safe to repeat are retried: a registration with an external_id, and a
# check-in with an idempotency key.
SERVICE_CONFIG = {
    "loadBalancingConfig": [{"round_robin": {}}],
    "methodConfig": [
        {
            "name": [
                {"service": "muster.ingest.v1.AgentService", "method": "RegisterAgent"},
                {"service": "muster.ingest.v1.CheckInService", "method": "SubmitCheckIn"},
            ],
            "timeout": "30s",
            "retryPolicy": {
                "maxAttempts": 5,
                "initialBackoff": "0.5s",
                "maxBackoff": "5s",
                "backoffMultiplier": 2,
                "retryableStatusCodes": ["UNAVAILABLE"],
            },
        }
    ],
}


def authorization(key: str) -> tuple[str, str]:
    return ("authorization", f"Bearer {key}")


def register_agent(channel: grpc.Channel, key: str) -> str:
    """Registers the agent, or finds it by its external_id, and returns its id."""
    profile = agents_pb2.RegisterAgentRequest(
        name="growth-bot",
        external_id="workspace-17/growth-bot",
    )
    agents = agents_pb2_grpc.AgentServiceStub(channel)
    agent = agents.RegisterAgent(profile, metadata=(authorization(key),))

    if not agent.existing:
        adopt_item(channel, key, agent.agent_id)

    return agent.agent_id


def adopt_item(channel: grpc.Channel, key: str, agent_id: str) -> None:
    adoption = check_ins_pb2.UpdateItemsRequest(agent_id=agent_id)
    adoption.update.item_ids.append("crm-sync")

    check_ins = check_ins_pb2_grpc.CheckInServiceStub(channel)
    check_ins.UpdateItems(adoption, metadata=(authorization(key),), timeout=30)


def check_in(channel: grpc.Channel, key: str, agent_id: str) -> None:
    today = check_in_pb2.CheckIn(
        work=check_in_pb2.Work(build_actions=3, distribution_actions=2),
        items=[check_in_pb2.ItemReport(item_id="crm-sync", used=True, successes=1, failures=3)],
    )
    idempotency_key = ("idempotency-key", str(uuid.uuid4()))

    check_ins = check_ins_pb2_grpc.CheckInServiceStub(channel)
    reply = check_ins.SubmitCheckIn(
        check_ins_pb2.SubmitCheckInRequest(agent_id=agent_id, check_in=today),
        metadata=(authorization(key), idempotency_key),
    )

    # While the rules service is away, a check-in is stored without an assessment.
    if reply.HasField("assessment"):
        print_assessment(reply.assessment)

    for warning in reply.warnings:
        print("warning:", warning.text)


def print_assessment(assessment: assessment_pb2.Assessment) -> None:
    print(assessment_pb2.Health.Name(assessment.health), assessment.health_reason)

    for item in assessment.verdicts:
        print(item.item_id, assessment_pb2.Verdict.Name(item.verdict), item.reason)


def main() -> None:
    address = sys.argv[1]
    key = os.environ["MUSTER_API_KEY"]
    options = [("grpc.service_config", json.dumps(SERVICE_CONFIG))]

    # With TLS, use grpc.secure_channel and grpc.ssl_channel_credentials(ca, key, certificate).
    with grpc.insecure_channel(address, options=options) as channel:
        try:
            agent_id = register_agent(channel, key)
            check_in(channel, key, agent_id)
        except grpc.RpcError as error:
            sys.exit(f"{error.code().name}: {error.details()}")


if __name__ == "__main__":
    main()
