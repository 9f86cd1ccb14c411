"""The Python in the docs is either an excerpt of a tested file, or runs here."""

import re
import subprocess
import sys
import textwrap

import pytest

from tools.stack import REPOSITORY

PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")])
BLOCK = re.compile(r"(?:<!-- file: (\S+) -->\n)?```python\n(.*?)```", re.S)
WHOLE_FILE = re.compile(r"```python\n# (\w+\.py)\n(.*?)```", re.S)

RUNNER = """
import pulumi

class Mocks(pulumi.runtime.Mocks):
    def new_resource(self, args):
        return f"{args.name}-id", {}

    def call(self, args):
        return {}

pulumi.runtime.set_mocks(Mocks())

@pulumi.runtime.test
def run():
    import page

run()

import page

for name, test in list(vars(page).items()):
    if name.startswith("test_"):
        test()
"""


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name)
def test_the_code_on_a_page_works(page, tmp_path):
    for file, code in blocks(page):
        if file:
            source = (REPOSITORY / file).read_text(encoding="utf-8")
            indents = ("", "    ", "        ")
            assert any(textwrap.indent(code, indent) in source for indent in indents), f"not in {file}:\n{code}"
    for name, code in WHOLE_FILE.findall(page.read_text(encoding="utf-8")):
        (tmp_path / name).write_text(code, encoding="utf-8")
    (tmp_path / "page.py").write_text("\n".join(code for file, code in blocks(page) if not file), encoding="utf-8")
    run = subprocess.run([sys.executable, "-c", RUNNER], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


def test_the_first_example_of_the_readme_runs_as_pasted(stack):
    readme = (REPOSITORY / "README.md").read_text(encoding="utf-8")
    files = dict(WHOLE_FILE.findall(readme))
    for name, code in files.items():
        stack.write(name, code)
    output = stack.up(ok=False).output
    quoted = re.search(r"```text\n(.*?)```", readme, re.S)[1]
    for line in quoted.splitlines():
        assert line == "..." or line.strip() in output
    assert not (stack.project / "index.html").exists()

    stack.write("__main__.py", re.sub(r', "no/such/folder.html": ".*"', "", files["__main__.py"]))
    stack.up()
    assert (stack.project / "index.html").read_text() == "Hello"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_code_in_other_languages_is_an_excerpt_of_a_tested_file(page):
    text = page.read_text(encoding="utf-8")
    for file, code in re.findall(r"(?:<!-- file: (\S+) -->\n)?```(?:typescript|go)\n(.*?)```", text, re.S):
        assert code in (REPOSITORY / file).read_text(encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)", prose):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_tests_that_the_guarantees_name_exist():
    text = (REPOSITORY / "docs/guarantees.md").read_text(encoding="utf-8")
    guarantees = re.split(r"^\*\*\d+\. ", text, flags=re.M)[1:]
    assert len(guarantees) == 10
    for guarantee in guarantees:
        named = re.findall(r"`(tests/\S+)::(\w+)`", guarantee)
        assert named
        for file, test in named:
            assert f"def {test}(" in (REPOSITORY / file).read_text(encoding="utf-8")
