import json
import os

from disk import Entries

for name, values in json.loads(os.environ["RESOURCES"]).items():
    Entries(name, values=values)
