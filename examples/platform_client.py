"""A platform registers one of its agents, and checks in for it, over gRPC.

Generate the stubs once, from the repository's root, and then run it:

    pip install grpcio-tools
    mkdir -p stubs && python -m grpc_tools.protoc -Iproto --python_out=stubs --grpc_python_out=stubs \
        $(find proto -name '*.proto')
    PYTHONPATH=stubs MUSTER_API_KEY=<a platform's key> python examples/platform_client.py 127.0.0.1:50051
"""

import json
import os
import sys
import uuid

import grpc
from muster.ingest.v1 import agents_pb2, agents_pb2_grpc, check_ins_pb2, check_ins_pb2_grpc
from muster.rules.v1 import assessment_pb2, check_in_pb2

# Given a headless Service, as dns:///ingest.muster:50051, this spreads calls over its replicas. Only the calls that are
# safe to repeat are retried: a registration with an external_id, and a check-in with an idempotency key.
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


def check_in(channel: grpc.Channel, key: str) -> None:
    auth = ("authorization", f"Bearer {key}")
    profile = agents_pb2.RegisterAgentRequest(name="growth-bot", external_id="workspace-17/growth-bot")
    agent = agents_pb2_grpc.AgentServiceStub(channel).RegisterAgent(profile, metadata=(auth,))

    day = check_in_pb2.CheckIn(
        work=check_in_pb2.Work(build_actions=3, distribution_actions=2),
        items=[check_in_pb2.ItemReport(item_id="crm-sync", used=True, successes=1, failures=3)],
    )
    check_ins = check_ins_pb2_grpc.CheckInServiceStub(channel)
    if not agent.existing:
        adoption = check_ins_pb2.UpdateItemsRequest(agent_id=agent.agent_id)
        adoption.update.item_ids.append("crm-sync")
        check_ins.UpdateItems(adoption, metadata=(auth,), timeout=30)
    reply = check_ins.SubmitCheckIn(
        check_ins_pb2.SubmitCheckInRequest(agent_id=agent.agent_id, check_in=day),
        metadata=(auth, ("idempotency-key", str(uuid.uuid4()))),
    )

    # While the rules service is away, a check-in is stored without an assessment.
    if reply.HasField("assessment"):
        print(assessment_pb2.Health.Name(reply.assessment.health), reply.assessment.health_reason)
        for item in reply.assessment.verdicts:
            print(item.item_id, assessment_pb2.Verdict.Name(item.verdict), item.reason)
    for warning in reply.warnings:
        print("warning:", warning.text)


def main() -> None:
    # With TLS, use grpc.secure_channel and grpc.ssl_channel_credentials(ca, key, certificate).
    with grpc.insecure_channel(sys.argv[1], options=[("grpc.service_config", json.dumps(SERVICE_CONFIG))]) as channel:
        try:
            check_in(channel, os.environ["MUSTER_API_KEY"])
        except grpc.RpcError as refusal:
            sys.exit(f"{refusal.code().name}: {refusal.details()}")


if __name__ == "__main__":
    main()
