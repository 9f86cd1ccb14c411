"""Only the import paths that stacks hold in their state. The code is in `pulumi_saga._dynamic`."""
