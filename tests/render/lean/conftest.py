"""Running Lean. The checker is built once a session, with `lake build`."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from support import need_program

from intervalns import checker
from intervalns.commands.export import export_package
from intervalns.model.files import signed, write_outputs
from intervalns.render.lean import layout
from intervalns.render.lean.kinds import theorem_of

SOURCES = Path(layout.__file__).parent / "NewtonSchulz" / "Checker"
MODULES = sorted(f"NewtonSchulz.Checker.{path.stem}" for path in SOURCES.glob("*.lean"))
STRICT = ["-DautoImplicit=false", "-DrelaxedAutoImplicit=false", "-DmaxErrors=1000"]
STANDARD = {"propext", "Classical.choice", "Quot.sound"}


class Project:
    """A Lake package, in which every module of the checker has been built."""

    def __init__(self, folder):
        self.folder = folder
        (folder / "lakefile.toml").write_text(layout.LAKEFILE)
        sources = {module: layout.source(module) for module in layout.with_imports(MODULES)}
        files = {module.replace(".", "/") + ".lean": text for module, text in sources.items()}
        write_outputs({str(folder / name): signed(text).encode() for name, text in files.items()})
        assert "warning" not in self.lake()

    def lake(self, *targets):
        """Build, one module at a time, and return all that Lake prints."""
        command = [need_program("lake"), "build", *targets]
        environment = os.environ | {"LEAN_NUM_THREADS": "1"}
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True)
        assert done.returncode == 0, (done.stdout + done.stderr).decode()
        return done.stdout.decode()

    def add(self, certificates):
        return export_package(certificates, self.folder)

    def lean(self, source, name="File"):
        """All that Lean prints about a source. Later sources can import it by its name."""
        (self.folder / f"{name}.lean").write_bytes(source.encode())
        built = self.folder / ".lake/build/lib/lean"
        command = [need_program("lean"), *STRICT, f"{name}.lean", "-o", built / f"{name}.olean"]
        environment = os.environ | {"LEAN_PATH": str(built)}
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True)
        return (done.stdout + done.stderr).decode()

    @staticmethod
    def module(name, text):
        """The module that a certificate's text has in a package."""
        files = layout.package({name: theorem_of(checker.verify(text))})
        return files[f"NewtonSchulz/{name}.lean"]

    def together(self, modules):
        """Lean's answer to many modules in one file, which saves its start-up for each."""
        imports = "".join(f"public import {module}\n" for module in MODULES)
        return self.lean(f"module\n{imports}" + "".join(m[m.index("/-!") :] for m in modules))

    @staticmethod
    def judged(output):
        """Whether each printed theorem rests on standard axioms alone, and all else printed."""
        line = re.compile(r"'NewtonSchulz\.([\w.]+)' depends on axioms: \[([^]]*)\]\n")
        sound = {
            n: set(re.findall(r"[\w.]+", used)) <= STANDARD for n, used in line.findall(output)
        }
        return sound, line.sub("", output)


@pytest.fixture(scope="session")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("lean"))
