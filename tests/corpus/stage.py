#!/usr/bin/env python3
"""Stages scripts side by side in the lab, and saves each as NAME.tar.xz beside NAME.json."""

import argparse
import fcntl
import json
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import save
from label import Label, Script

HERE = Path(__file__).resolve().parent


class StagingError(Exception):
    pass


@contextmanager
def lab_lock(is_alone: bool) -> Iterator[None]:
    """Shared, or exclusive for a script that must run alone. Others queue behind one that waits."""
    lab = Path(os.environ["LAB_DIR"])
    with open(lab / "corpus.lock", "w") as lock:
        with open(lab / "corpus.queue", "w") as queue:
            fcntl.flock(queue, fcntl.LOCK_EX)
            fcntl.flock(lock, fcntl.LOCK_EX if is_alone else fcntl.LOCK_SH)
        yield


def bash(code: str, namespace: str, work: str, *arguments: Path) -> None:
    # The output goes to a file: what a script leaves running would keep a pipe open.
    with tempfile.TemporaryFile("w+") as output:
        command = ["bash", "-c", f'. "$0"; {code}', HERE / "lib.sh", *arguments]
        environment = os.environ | {"NS": namespace, "WORK": work}
        ended = subprocess.run(
            [str(word) for word in command],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            check=False,
        )
        if ended.returncode:
            output.seek(0)
            raise StagingError("".join(output.readlines()[-12:]))


def count_pods(files: save.Files, namespace: str) -> tuple[int, int]:
    """How many pods should be running, and how many of them are Ready."""
    pods = json.loads(files[f"cluster-resources/pods/{namespace}.json"])["items"]
    statuses = [pod["status"] for pod in pods if pod["status"]["phase"] != "Succeeded"]
    conditions = [condition for status in statuses for condition in status.get("conditions", [])]
    return len(statuses), sum(it["type"] == "Ready" and it["status"] == "True" for it in conditions)


def run_and_save(script: Script, namespace: str, work: str, folder: Path) -> str:
    name = script.path.stem
    try:
        bash('kubectl create namespace "$NS"; . "$1"', namespace, work, script.path)
    except StagingError:
        with suppress(OSError):  # The script's own error says more.
            save.write(save.collect([namespace]), folder / f"{name}.failed.tar.xz")
        raise
    time.sleep(script.wait)
    files = save.collect([namespace, *script.also])
    pods, ready_pods = count_pods(files, namespace)
    save.write(files, folder / f"{name}.tar.xz")
    script.label(namespace, pods, ready_pods).write(folder / f"{name}.json")
    unread = sum(path.endswith(("-errors.log", "-errors.json")) for path in files)
    note = f", {unread} logs or lists could not be read" if unread else ""
    return f"saved, {ready_pods} of {pods} pods Ready{note}"


def stage(script: Script, folder: Path, keep: bool) -> bool:
    def say(text: str) -> None:
        print(f"{script.path.stem}: {text}", flush=True)

    # The name says nothing of the cause, so that a title can't be right by quoting it.
    namespace = "shop-" + "".join(random.choices("bcfghjkqvwxz", k=5))
    with lab_lock(script.is_alone), tempfile.TemporaryDirectory() as work:
        say(f"staging in {namespace}")
        try:
            say(run_and_save(script, namespace, work, folder))
            return True
        except (StagingError, OSError) as error:
            say(f"FAILED\n{error}")
            return False
        finally:
            steps = ["repair_lab"] * script.is_alone + ["clean_up"] * (not keep)
            for step in steps:
                try:
                    bash(step, namespace, work)
                except StagingError as error:
                    say(f"{step} FAILED, so look at the lab before you trust the rest\n{error}")


def relabel(script: Script, folder: Path) -> None:
    path = folder / f"{script.path.stem}.json"
    old = Label.read(path)
    script.label(old.namespace, old.pods, old.ready_pods).write(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the bundles and labels go")
    parser.add_argument("scripts", type=Path, nargs="+")
    parser.add_argument("--jobs", type=int, default=4, help="estates at a time (default: 4)")
    parser.add_argument("--keep", action="store_true", help="leave the estates running")
    parser.add_argument("--relabel", action="store_true", help="only write the labels again")
    arguments = parser.parse_args()
    scripts = []
    for path in arguments.scripts:
        try:
            scripts.append(Script.read(path))
            if arguments.relabel:
                relabel(scripts[-1], arguments.folder)
        except (OSError, ValueError, re.error) as error:
            sys.exit(f"{path}: {error}")
    if arguments.relabel:
        return
    if "LAB_DIR" not in os.environ:
        sys.exit('LAB_DIR is not set: run eval "$(tests/lab/cluster/lab up)" first')
    if arguments.keep and any(script.is_alone for script in scripts):
        sys.exit("--keep would leave the lab broken after a script that runs alone")
    for step in ("nodes", "images"):
        with lab_lock(is_alone=False):
            if subprocess.run([HERE / "../lab/cluster/lab", step], check=False).returncode:
                sys.exit(1)
    arguments.folder.mkdir(parents=True, exist_ok=True)

    def attempt(script: Script) -> bool:
        return stage(script, arguments.folder, arguments.keep)

    with ThreadPoolExecutor(arguments.jobs) as pool:
        results = list(pool.map(attempt, [script for script in scripts if not script.is_alone]))
    results += [attempt(script) for script in scripts if script.is_alone]
    print(f"saved {sum(results)} of {len(results)}")
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
