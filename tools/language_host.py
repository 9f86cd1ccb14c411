#!/usr/bin/env python3
"""Runs a project's `__main__.py` for a Pulumi CLI that came without its Python language host.

The CLI that `pulumi_cli` builds is the whole engine, but the language host is a separate program that Go cannot
install. This stand-in speaks the little of its protocol that `up`, `preview`, `refresh` and `destroy` need.
"""

import asyncio
import logging
import os
import runpy
import signal
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
import pulumi
from pulumi.runtime.proto import language_pb2, language_pb2_grpc, plugin_pb2


class LanguageHost(language_pb2_grpc.LanguageRuntimeServicer):
    def GetPluginInfo(self, request: Any, context: Any) -> Any:
        return plugin_pb2.PluginInfo()

    def GetRequiredPackages(self, request: Any, context: Any) -> Any:
        return language_pb2.GetRequiredPackagesResponse()

    def Run(self, request: Any, context: Any) -> Any:
        pulumi.runtime.reset_options(
            project=request.project,
            stack=request.stack,
            root_directory=request.info.root_directory,
            organization=request.organization,
            parallel=request.parallel,
            preview=request.dryRun,
            monitor_address=request.monitor_address,
            engine_address=sys.argv[-1],
        )
        pulumi.runtime.set_all_config(request.config, request.configSecretKeys)
        os.chdir(request.info.program_directory)
        program = os.path.abspath(request.info.entry_point)
        logging.getLogger("asyncio").setLevel(logging.CRITICAL)
        loop = asyncio.new_event_loop()
        loop.set_default_executor(ThreadPoolExecutor(max(request.parallel, 1) * 4))

        def run() -> None:
            runpy.run_path(program, run_name="__main__")

        sys.path.insert(0, request.info.program_directory)
        try:
            loop.run_until_complete(pulumi.runtime.run_in_stack(run))
        except pulumi.RunError as error:
            if "monitor has terminated" not in str(error):  # the engine has failed first, and has said why
                pulumi.error(str(error))
        except Exception:
            pulumi.error(f"Program failed with an unhandled exception:\n{traceback.format_exc()}")
        else:
            return language_pb2.RunResponse()
        return language_pb2.RunResponse(bail=True)


if __name__ == "__main__":
    logging.getLogger("grpc").setLevel(logging.CRITICAL)  # the engine probes for optional methods
    server = grpc.server(ThreadPoolExecutor(4))
    language_pb2_grpc.add_LanguageRuntimeServicer_to_server(LanguageHost(), server)
    print(server.add_insecure_port("127.0.0.1:0"), flush=True)
    server.start()
    signal.signal(signal.SIGINT, lambda *_: os._exit(0))  # how the engine dismisses a plugin
    server.wait_for_termination()
