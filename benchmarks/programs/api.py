"""The remote that both sides call: every call, a look-up too, takes the same time."""

import time


def call(latency, name):
    if latency:
        time.sleep(latency)
    return f"id-{name}"
