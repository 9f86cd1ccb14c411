import pulumi
from site_folder import Site

pages = {"index.html": "Hello", "about.html": "About us"}
if pulumi.Config().get_bool("fail"):
    pages |= {"index.html": "Hello again", "no/such/folder.html": "This one cannot be written"}

pulumi.export("folder", Site("hello", path="hello", pages=pages).folder)
