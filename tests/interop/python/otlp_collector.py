"""Receives OTLP over gRPC and HTTP, with OpenTelemetry's own definitions.

It prints the address for each protocol, and then each span as a line of JSON.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
from google.protobuf.json_format import MessageToDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.proto.trace.v1.trace_pb2 import ResourceSpans, Span

TRACE_SERVICE = "opentelemetry.proto.collector.trace.v1.TraceService"


def service_name(source: ResourceSpans) -> str:
    return next(
        attribute.value.string_value
        for attribute in source.resource.attributes
        if attribute.key == "service.name"
    )


def print_span(span: Span, service: str) -> None:
    fields = MessageToDict(span) | {
        "traceId": span.trace_id.hex(),
        "spanId": span.span_id.hex(),
        "parent": span.parent_span_id.hex(),
        "service": service,
    }

    # A single write keeps the lines of different threads apart.
    sys.stdout.write(json.dumps(fields) + "\n")


def export(
    request: ExportTraceServiceRequest, _context: object = None
) -> ExportTraceServiceResponse:
    for source in request.resource_spans:
        service = service_name(source)
        for scope in source.scope_spans:
            for span in scope.spans:
                print_span(span, service)

    sys.stdout.flush()
    return ExportTraceServiceResponse()


class HttpHandler(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        assert self.path == "/v1/traces"

        body = self.rfile.read(int(self.headers["content-length"]))
        export(ExportTraceServiceRequest.FromString(body))

        self.send_response_only(200)
        self.end_headers()


def make_grpc_server() -> grpc.Server:
    method: grpc.RpcMethodHandler[ExportTraceServiceRequest, ExportTraceServiceResponse]
    method = grpc.unary_unary_rpc_method_handler(
        export,
        ExportTraceServiceRequest.FromString,
        ExportTraceServiceResponse.SerializeToString,
    )
    service = grpc.method_handlers_generic_handler(TRACE_SERVICE, {"Export": method})

    return grpc.server(ThreadPoolExecutor(1), [service])


def main() -> None:
    grpc_server = make_grpc_server()
    grpc_port = grpc_server.add_insecure_port("127.0.0.1:0")
    grpc_server.start()
    http_server = ThreadingHTTPServer(("127.0.0.1", 0), HttpHandler)

    print(f"grpc 127.0.0.1:{grpc_port}")
    print(f"http/protobuf 127.0.0.1:{http_server.server_port}", flush=True)
    http_server.serve_forever()


if __name__ == "__main__":
    main()
