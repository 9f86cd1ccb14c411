"""`pulumi-saga journal`: for the entries that a person must decide on."""
