"""The least that a plugin can cost: it loads Pulumi's SDK and returns a state as large as ours, but does no work."""

import contextlib
import gc
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc
from google.protobuf.empty_pb2 import Empty
from pulumi.runtime import proto, rpc

LEDGER_BYTES = 1020  # of a composite of 5 steps


class Idle(proto.ResourceProviderServicer):
    def GetPluginInfo(self, request, context):
        return proto.PluginInfo(version="1.0.0")

    def Configure(self, request, context):
        return proto.ConfigureResponse(acceptSecrets=True)

    def Check(self, request, context):
        return proto.CheckResponse(inputs=request.news)

    def Diff(self, request, context):
        return proto.DiffResponse(changes="DIFF_NONE")

    def Create(self, request, context):
        outputs = request.properties
        outputs["ids"] = [f"id-{request.name}-{n}" for n in range(int(outputs["steps"]))]
        outputs["__ledger"] = rpc.wrap_rpc_secret(os.urandom(LEDGER_BYTES // 2).hex())
        return proto.CreateResponse(id=request.name, properties=outputs)

    def Cancel(self, request, context):
        return Empty()


def serve():
    gc.freeze()
    server = grpc.server(ThreadPoolExecutor(64))
    proto.add_ResourceProviderServicer_to_server(Idle(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        print(port, flush=True)
        threading.Event().wait()
    server.stop(0)
