"""Receives OTLP over gRPC and HTTP with OpenTelemetry's own definitions, and prints each span as a line of JSON."""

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


def export(request: ExportTraceServiceRequest, _context: object = None) -> ExportTraceServiceResponse:
    for source in request.resource_spans:
        service = next(it.value.string_value for it in source.resource.attributes if it.key == "service.name")
        for span in (span for scope in source.scope_spans for span in scope.spans):
            ids = {"traceId": span.trace_id.hex(), "spanId": span.span_id.hex(), "parent": span.parent_span_id.hex()}
            sys.stdout.write(json.dumps(MessageToDict(span) | ids | {"service": service}) + "\n")
    sys.stdout.flush()
    return ExportTraceServiceResponse()


class Http(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        assert self.path == "/v1/traces"
        export(ExportTraceServiceRequest.FromString(self.rfile.read(int(self.headers["content-length"]))))
        self.send_response_only(200)
        self.end_headers()


def main() -> None:
    handler: grpc.RpcMethodHandler[ExportTraceServiceRequest, ExportTraceServiceResponse]
    handler = grpc.unary_unary_rpc_method_handler(
        export, ExportTraceServiceRequest.FromString, ExportTraceServiceResponse.SerializeToString
    )
    service = "opentelemetry.proto.collector.trace.v1.TraceService"
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler(service, {"Export": handler})])
    port, http = server.add_insecure_port("127.0.0.1:0"), ThreadingHTTPServer(("127.0.0.1", 0), Http)
    server.start()
    print(f"grpc 127.0.0.1:{port}\nhttp/protobuf 127.0.0.1:{http.server_port}", flush=True)
    http.serve_forever()


if __name__ == "__main__":
    main()
