"""An installation that has been moved, the package, and the ways in which another project uses kernlap."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from harness import BUILD, KERNLAP, SCENARIO, Workspace
from reuse_objects import objects_by_command, offer_objects, write_launcher

ROOT = Path(__file__).parent.parent
CONSUMER = ROOT / "tests/consumer"
COMMANDS = ["run", "report", "explain", "diff", "export", "model", "doctor", "top", "pause", "resume", "snapshot"]


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("install"))
    work.call("cmake", "--install", BUILD, "--prefix", work.folder / "first")
    return (work.folder / "first").rename(work.folder / "größe 1")


def test_a_moved_installation_profiles_and_holds_no_path_of_the_build(either, prefix):
    either.call(prefix / "bin/kernlap", "run", "-o", "trace", SCENARIO, "launches", 10, 1000, 5)
    assert either.column("total_ns") == {"work": 10_000}
    runner = either.call("ldd", prefix / "lib/kernlap/kernlap_model_runner").stdout
    assert f"{prefix}/lib/kernlap/libkernlap_capture.so" in runner
    assert [file for file in prefix.rglob("*") if file.is_file() and bytes(BUILD) in file.read_bytes()] == []


def configure_consumer(work, *options):
    work.call("cmake", "-G", "Ninja", "-S", CONSUMER, "-B", "engine", *options)


def build_and_run_consumer(work):
    work.call("cmake", "--build", "engine", "--target", "engine")
    assert work.call("engine/engine").stdout == "1234\n"


def test_a_project_builds_with_find_package(work, prefix):
    configure_consumer(work, f"-DCMAKE_PREFIX_PATH={prefix}")
    build_and_run_consumer(work)


def test_a_project_builds_with_pkg_config(work, prefix):
    flags = work.call(
        "pkg-config",
        "--cflags",
        "--libs",
        "kernlap",
        env={"PKG_CONFIG_PATH": prefix / "lib/pkgconfig"},
        encoding="latin-1",
    )
    flags = [word.encode("latin-1") for word in shlex.split(flags.stdout)]
    work.call("g++", "-std=c++20", CONSUMER / "engine.cpp", "-o", "engine", *flags, f"-Wl,-rpath,{prefix}/lib")
    assert work.call("./engine").stdout == "1234\n"


def test_a_project_fetches_the_library_without_onnx_or_the_command(work):
    for part in ("cmake", "include", "packaging", "src"):
        shutil.copytree(ROOT / part, work.folder / "kernlap" / part)
    for part in ("CMakeLists.txt", "LICENSE"):
        shutil.copy(ROOT / part, work.folder / "kernlap")
    git = ("git", "-C", "kernlap", "-c", "user.name=test", "-c", "user.email=")
    for words in ("init -b main", "add .", "commit -m all"):
        work.call(*git, *words.split())
    lacking = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CLI11", "SQLite3")]
    launcher = write_launcher(work.folder / "launcher")
    reuse = [f"-DCMAKE_CXX_COMPILER_LAUNCHER={launcher}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    settings = (BUILD / "CMakeCache.txt").read_text().splitlines()
    reuse += [f"-D{line}" for line in settings if line.startswith(("CMAKE_CXX_COMPILER:", "CMAKE_CXX_FLAGS:"))]
    configure_consumer(work, f"-DKERNLAP_URL={(work.folder / 'kernlap').as_uri()}", *lacking, *reuse)
    fetched = work.folder / "engine/_deps"
    theirs = objects_by_command(work.folder / "engine", fetched / "kernlap-src", fetched / "kernlap-build")
    offer_objects(objects_by_command(BUILD, ROOT.resolve(), BUILD), theirs)
    build_and_run_consumer(work)
    assert "PROTOZERO" not in (work.folder / "engine/CMakeCache.txt").read_text()


def test_the_package_names_the_libraries_that_it_needs(work):
    work.call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", work.folder)
    [package] = work.folder.glob("kernlap_*.deb")
    depends = work.call("dpkg-deb", "--field", package, "Depends").stdout
    assert all(name in depends for name in ("libfmt", "libtbb", "libsqlite3", "opencl"))
    assert "./usr/lib/kernlap/libkernlap_layer.so" in work.call("dpkg-deb", "--contents", package).stdout


@pytest.mark.parametrize("command", COMMANDS)
def test_the_man_page_has_every_option(work, command):
    page = (ROOT / "packaging/kernlap.1").read_text().replace("\\-", "-")
    section = page.split(f".SS {command}\n")[1].split("\n.S")[0]
    options = re.findall(r"^ +(?:-\w, *)?(--[a-z-]+)", work.kernlap(command, "--help").stdout, re.MULTILINE)
    assert set(options) == {"--help", *re.findall(r"\\fB(--[a-z-]+)", section)}


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ex", "explain export"),
        ("run --d", "--debuginfod --delay --duration"),
        ("report t --by t", "transfer task"),
        ("run -- ls --d", ""),
    ],
)
def test_bash_completes_commands_options_and_choices(work, typed, offered):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _kernlap "$1"; echo "${COMPREPLY[*]}"'
    result = work.call("bash", "-c", script, ROOT / "packaging/completion.bash", KERNLAP, *typed.split())
    assert result.stdout == offered + "\n"
