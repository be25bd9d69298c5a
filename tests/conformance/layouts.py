"""Holds the C headers and the artifact's schema to their frozen copies: they may only grow."""

import json
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FROZEN = ROOT / "tests/frozen/v1"
CURRENT = [ROOT / "plugin_api/include", ROOT / "hal/include"]
RISING_MACROS = {"TENON_ABI_MINOR", "TENON_TN_VERSION", "TENON_TILE_VERSION", "TENON_RULES_VERSION"}


def clang(folders, *options):
    headers = sorted(
        path.relative_to(FROZEN / "include")
        for pattern in ("abi/*.h", "runtime.h")
        for path in (FROZEN / "include/tenon").glob(pattern)
    )
    source = "".join(f"#include <{header}>\n" for header in headers)
    command = [os.environ["TENON_CLANG"], "-xc", "-", *options, *(f"-I{each}" for each in folders)]
    return subprocess.run(
        command, input=source, check=True, text=True, stdout=subprocess.PIPE
    ).stdout


def value_of(node):
    return node["value"] if "value" in node else value_of(node["inner"][0])


def declarations(folders):
    """By name: a struct's fields, and as text each enumerator, macro, typedef and function."""
    found = {}
    for node in json.loads(clang(folders, "-fsyntax-only", "-Xclang", "-ast-dump=json"))["inner"]:
        inner = node.get("inner", [])
        if node["kind"] == "RecordDecl" and node.get("completeDefinition"):
            fields = [field for field in inner if field["kind"] == "FieldDecl"]
            found[f"struct {node.get('name')}"] = [
                (f["name"], f["type"]["qualType"]) for f in fields
            ]
        elif node["kind"] == "EnumDecl":
            found |= {
                each["name"]: value_of(each) for each in inner if each["kind"] == "EnumConstantDecl"
            }
        elif node["kind"] in ("TypedefDecl", "FunctionDecl"):
            found[node["name"]] = node["type"]["qualType"]
    found |= dict(re.findall(r"^#define (TENON_\w+) (.+)$", clang(folders, "-E", "-dM"), re.M))
    return {name: meaning for name, meaning in found.items() if "tenon" in name.lower()}


def breaks(folders):
    current = declarations(folders)
    for name, frozen in declarations([FROZEN / "include"]).items():
        now = current.get(name)
        if (
            now
            and isinstance(frozen, list)
            and (frozen[0][0] == "struct_size" or name.endswith("Info"))
        ):
            now = now[: len(frozen)]
        if now != frozen and not (now and name in RISING_MACROS and int(now) > int(frozen)):
            yield name


def breaks_after(header, old, new):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(FROZEN / "include", folder, dirs_exist_ok=True)
        file = Path(folder) / "tenon" / header
        file.write_text(file.read_text().replace(old, new, 1))
        return list(breaks([folder]))


class Layouts(unittest.TestCase):
    def test_the_headers_have_only_grown(self):
        self.assertEqual(list(breaks(CURRENT)), [])

    def test_the_artifacts_schema_has_only_grown(self):
        subprocess.run(
            ["flatc", "--conform", FROZEN / "Artifact.fbs", ROOT / "hal/Artifact.fbs"], check=True
        )

    def test_the_frozen_files_are_as_they_were(self):
        subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=FROZEN, check=True)

    def test_it_finds_each_kind_of_break(self):
        table = "} TenonDriverTable;"
        self.assertEqual(breaks_after("abi/driver.h", table, f"int later; {table}"), [])
        for expected, *edit in (
            (
                "struct TenonDriverTable",
                "abi/driver.h",
                "uint32_t open_flags",
                "int a; uint32_t open_flags",
            ),
            (
                "struct TenonTimepoint",
                "abi/driver.h",
                "} TenonTimepoint;",
                "int a; } TenonTimepoint;",
            ),
            ("TENON_TYPE_F32", "abi/base.h", "F32 = 12", "F32 = 99"),
            ("TENON_ABI_MAJOR", "abi/base.h", "MAJOR 1", "MAJOR 2"),
            ("tenon_version", "runtime.h", "tenon_version(void)", "tenon_version(int)"),
        ):
            self.assertEqual(breaks_after(*edit), [expected])


if __name__ == "__main__":
    unittest.main()
