"""`pulumi-saga explain`: from the records of a failed operation to its cause. Nothing here changes anything."""
