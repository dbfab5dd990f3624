"""The part of Confluent Schema Registry's REST API that serializers and readers use."""

import base64
import json
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class _Handler(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        registry = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        registry.requests.append(self.path)
        registry.is_answering.wait()
        if registry.login and self.headers.get("Authorization") != registry.login:
            status, reply = _error(401, f"Unauthorized: {self.headers.get('Authorization')}")
        else:
            status, reply = registry.fault or registry.answer(self.path, json.loads(body or "{}"))
        data = reply if type(reply) is bytes else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_POST = do_GET

    def log_message(self, *_):
        pass


def _error(code, message):
    return int(str(code)[:3]), {"error_code": code, "message": message}


class StandIn(ThreadingHTTPServer):
    """`fault` is a status and a body to give in place of every answer."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.schemas, self.subjects, self.requests = [], {}, []
        self.fault = self.login = None
        self.is_answering, self.can_serialize = threading.Event(), True
        self.is_answering.set()
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.is_answering.set()
        self.shutdown()
        self.server_close()

    def require_login(self, user_info):
        self.login = f"Basic {base64.b64encode(user_info.encode()).decode()}"

    def register(self, subject, body):
        """Returns the id."""
        schema = {k: v for k, v in body.items() if v and (k, v) != ("schemaType", "AVRO")}
        if schema not in self.schemas:
            self.schemas.append(schema)
        id_, versions = self.schemas.index(schema) + 1, self.subjects.setdefault(subject, [])
        if id_ not in versions:
            versions.append(id_)
        return id_

    def answer(self, target, body):
        path, query = urlsplit(target).path, parse_qs(urlsplit(target).query)
        form = query.get("format", [None])[0]
        if path == "/schemas/types":
            return 200, ["JSON", "PROTOBUF", "AVRO"]
        # An id that isn't a 32-bit number matches no route.
        if (found := re.fullmatch(r"/schemas/ids/(\d+)", path)) and int(found[1]) < 2**31:
            if not 0 < int(found[1]) <= len(self.schemas):
                return _error(40403, "Schema not found")
            return self._formatted(self.schemas[int(found[1]) - 1], form)
        if found := re.fullmatch(r"/subjects/([^/]+)(?:/versions(?:/(\d+))?)?", path):
            subject = unquote(found[1])
            if body:
                id_ = self.register(subject, body)
                return 200, self._version(subject, self.subjects[subject].index(id_) + 1)
            if subject not in self.subjects:
                return _error(40401, "Subject not found")
            if not 0 < int(found[2]) <= len(self.subjects[subject]):
                return _error(40402, "Version not found")
            return self._formatted(self._version(subject, int(found[2])), form)
        return _error(404, "HTTP 404 Not Found")

    def _version(self, subject, version):
        id_ = self.subjects[subject][version - 1]
        place = {"subject": subject, "version": version, "id": id_, "guid": str(uuid.UUID(int=id_))}
        return self.schemas[id_ - 1] | place

    def _formatted(self, schema, form):
        """Protobuf is text unless it is asked for otherwise. Redpanda refuses a format for Avro."""
        if schema.get("schemaType") != "PROTOBUF":
            return _error(501, "Format not supported") if form else (200, schema)
        is_serialized = form == "serialized" and self.can_serialize
        return 200, schema if is_serialized else schema | {"schema": 'syntax = "proto3";'}
