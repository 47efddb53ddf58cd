"""Reports an agent's work with OpenTelemetry's own SDK, which the OTEL_ variables set up.

With no argument it exports its own spans, log records and metrics. With agents' names, it forwards
the spans of all of them in one request, as a Collector does. It fails unless each export succeeds.
"""

import logging
import os
import sys

from opentelemetry.exporter.otlp.proto.grpc import log_exporter as grpc_logs
from opentelemetry.exporter.otlp.proto.grpc import metric_exporter as grpc_metrics
from opentelemetry.exporter.otlp.proto.grpc import trace_exporter as grpc_traces
from opentelemetry.exporter.otlp.proto.http import log_exporter as http_logs
from opentelemetry.exporter.otlp.proto.http import metric_exporter as http_metrics
from opentelemetry.exporter.otlp.proto.http import trace_exporter as http_traces
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import (
    InMemoryLogRecordExporter,
    LogRecordExportResult,
    SimpleLogRecordProcessor,
)
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader, MetricExportResult
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor, SpanExportResult
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

IS_GRPC = os.environ["OTEL_EXPORTER_OTLP_PROTOCOL"] == "grpc"


def spans_of_work(resource: Resource, calls: int) -> list[ReadableSpan]:
    """One request to a model, and calls of a tool of which the first fails."""
    finished = InMemorySpanExporter()
    provider = TracerProvider(resource=resource)
    provider.add_span_processor(SimpleSpanProcessor(finished))
    tracer = provider.get_tracer("an-agent")

    with tracer.start_as_current_span("invoke_agent"):
        with tracer.start_as_current_span("chat gpt-4o") as chat:
            chat.set_attribute("gen_ai.operation.name", "chat")
            chat.set_attribute("gen_ai.request.model", "gpt-4o")
            chat.set_attribute("gen_ai.usage.input_tokens", 1200)
            chat.set_attribute("gen_ai.usage.output_tokens", 80)
            chat.set_attribute("gen_ai.response.finish_reasons", ["tool_calls"])

        for number in range(calls):
            with tracer.start_as_current_span("execute_tool weather") as call:
                call.set_attribute("gen_ai.operation.name", "execute_tool")
                call.set_attribute("gen_ai.tool.name", "weather")
                if number == 0:
                    call.record_exception(TimeoutError("no answer"))
                    call.set_status(StatusCode.ERROR)

    return list(finished.get_finished_spans())


def export_spans(spans: list[ReadableSpan]) -> None:
    exporter = grpc_traces.OTLPSpanExporter() if IS_GRPC else http_traces.OTLPSpanExporter()
    assert exporter.export(spans) == SpanExportResult.SUCCESS


def export_logs() -> None:
    """One request to a model and one call of a tool, in Claude Code's words."""
    finished = InMemoryLogRecordExporter()
    provider = LoggerProvider(resource=Resource.create({"service.name": "claude-code"}))
    provider.add_log_record_processor(SimpleLogRecordProcessor(finished))
    logger = provider.get_logger("an-agent")

    logger.emit(
        body="claude_code.api_request",
        attributes={
            "event.name": "api_request",
            "session.id": "a-session",
            "request_id": "req_1",
            "model": "claude-sonnet-4-6",
            "input_tokens": 300,
            "output_tokens": 20,
        },
    )
    logger.emit(
        body="claude_code.tool_result",
        attributes={
            "event.name": "tool_result",
            "session.id": "a-session",
            "tool_use_id": "toolu_1",
            "tool_name": "Bash",
            "success": "true",
        },
    )

    exporter = grpc_logs.OTLPLogExporter() if IS_GRPC else http_logs.OTLPLogExporter()
    assert exporter.export(finished.get_finished_logs()) == LogRecordExportResult.SUCCESS


def export_metrics() -> None:
    reader = InMemoryMetricReader()
    meter = MeterProvider(metric_readers=[reader]).get_meter("an-agent")
    meter.create_histogram("gen_ai.client.token.usage").record(1200)
    metrics = reader.get_metrics_data()
    assert metrics is not None

    exporter = grpc_metrics.OTLPMetricExporter() if IS_GRPC else http_metrics.OTLPMetricExporter()
    assert exporter.export(metrics) == MetricExportResult.SUCCESS


def forward(agents: list[str]) -> None:
    """The first agent has made one call, the second two, and so on."""
    spans: list[ReadableSpan] = []
    for calls, agent in enumerate(agents, start=1):
        spans += spans_of_work(Resource.create({"muster.agent": agent}), calls)
    export_spans(spans)


def main() -> None:
    logging.basicConfig()
    if agents := sys.argv[1:]:
        forward(agents)
    else:
        export_spans(spans_of_work(Resource.create(), calls=3))
        export_logs()
        export_metrics()


if __name__ == "__main__":
    main()
