from pathlib import Path

import pulumi

from pulumi_saga import Arg, Args, Composite, Context, Found, MapArg, Saga, Step


class Folder(Step[Path]):
    identity = ("path",)
    path: Path

    def do(self, ctx: Context) -> Path:
        self.path.mkdir()
        return self.path

    def undo(self, ctx: Context, path: Path) -> None:
        if path.exists():
            path.rmdir()

    def find(self, ctx: Context) -> Found[Path] | None:
        return Found(self.path) if self.path.exists() else None


class File(Step[None]):
    identity = ("path",)
    idempotent = True
    path: Path
    text: str

    def do(self, ctx: Context) -> None:
        self.path.write_text(self.text)

    def undo(self, ctx: Context, result: None) -> None:
        self.path.unlink(missing_ok=True)

    def find(self, ctx: Context) -> Found[None] | None:
        return Found(None) if self.path.exists() else None


class SiteArgs(Args):
    path: Arg[str]
    pages: MapArg[str]


class Site(Composite[SiteArgs]):
    folder: pulumi.Output[str]

    @classmethod
    def steps(cls, saga: Saga, args: SiteArgs) -> dict[str, object]:
        folder = saga.step("folder", Folder(path=Path(args.path)))
        saga.each("page", {name: File(path=folder / name, text=text) for name, text in args.pages.items()})
        return {"folder": folder}
