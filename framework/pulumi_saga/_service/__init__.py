"""The operations on a composite: typed requests in, responses and reports out. Imports nothing from Pulumi."""
