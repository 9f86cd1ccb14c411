name: hello
description: A folder and its files as one resource that rolls back. Needs no account.
runtime: python
main: examples/hello
