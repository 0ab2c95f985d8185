"""Usage: faults_test.py BUILD [--long]

Takes memory, threads and disk space away from each command, and kills it while it writes. It must
then give its usual result or say what went wrong, and leave each file as it was or whole.
"""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from trials import BUILD, LONG, MARGAY, PTX_HEAD, SUBJECT, Outcome, Trial, long_only, main

LIBRARY = str(BUILD / "tests/libreliability_faults.so")
OLD = b"what was here before\n"
NO_MEMORY = "(?i)memory|bad_alloc|cannot allocate|failed to map|address space"
NO_MEMORY += "|before error message processing"  # libpg_query's, for its first allocation
NO_THREAD = "cannot start a thread"
NO_ROOM = "No space left on device"

INPUTS = {
    "a.ptx": PTX_HEAD + ".entry k(.param .u64 p) { .reg .b64 a; ld.param.u64 a, [p]; ret; }",
    "a.c": "void f(int n, float *restrict x) { for (int i = 0; i < n; i++) x[i] *= 2; }",
    "a.cu": '#include <stdio.h>\nint main() { puts("right"); }',
    "a.str": """void->float pipeline Top { add Count; add Halve; }
        void->float filter Count { float n; work push 1 { push(n++); } }
        float->float filter Halve { work pop 1 push 1 { push(pop() / 2); } }""",
    "t.csv": "word,n\n" + "".join(f"w{i % 7},{i}\n" for i in range(100)),
    "a.sql": "select a.word || '!', sum(b.n) from t a join t b using (n) group by 1 order by 1",
    "a.dl": """.decl p(x: number) .output p
        p(0). p(x + 1) :- p(x), x < 3.""",
}
STREAM = "stream a.str --iterations 3000"
COMMANDS = {
    "run": "run --trace out/trace.json ./subject",
    "count": "run --probes memory --counts out/counts.txt ./subject",
    "check": "check --json out/check.json --sarif out/sarif.json ./subject",
    "profile": "profile --json out/profile.json --html out/page.html ./subject",
    "ptx": "ptx --ir a.ptx",
    "cc": "cc --target openmp --emit out/loops.c a.c",
    "stream": f"{STREAM} --emit out/kernels.cu --graph out/graph.dot --output out/samples.raw",
    "sound": f"{STREAM} --sequential --rate 8000 --output out/sound.wav",
    "query": "query --device ref --emit out/query.cu a.sql",
    "datalog": "query --device ref a.dl",
}


@dataclass
class Job:
    words: list[str]
    usual: Outcome
    files: dict[str, bytes]


class Faults(Trial):
    def setUp(self) -> None:
        super().setUp()
        self.out, self.mark = self.folder / "out", self.folder / "mark"
        self.environment |= {"MARGAY_THREADS": "2", "MARGAY_JIT": "always"}
        self.environment |= {"LD_PRELOAD": LIBRARY, "FAULT_MARK": str(self.mark)}
        for name, text in INPUTS.items():
            self.file(name, text)
        (self.folder / "subject").symlink_to(SUBJECT)

    def written(self) -> dict[str, bytes]:
        return {path.name: path.read_bytes() for path in self.out.iterdir()}

    def job(self, command: str) -> Job:
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        words = command.split()
        usual = self.margay(words)
        self.assertEqual(usual.status, words[0] == "check", usual.errors)
        return Job(words, usual, self.written())

    def attempt(self, job: Job, excuse: str, **variables: str) -> Outcome:
        """Runs the job over old files. Only a message that matches `excuse` allows a difference."""
        for name in job.files:
            (self.out / name).write_bytes(OLD)
        shutil.rmtree(self.mark, ignore_errors=True)
        outcome = self.margay(job.words, **variables)
        news = "\n".join(set(outcome.errors.splitlines()) - set(job.usual.errors.splitlines()))
        is_killed = outcome.status == -signal.SIGKILL and "death" in variables.get("FAULT", "")
        is_excused = is_killed or bool(excuse and re.search(excuse, news))
        with self.subTest(job.words[0], **variables):
            self.assertNotIn(-outcome.status, (signal.SIGSEGV, signal.SIGBUS), news)
            self.assertNotRegex(news, "wrong result|fault in Margay")
            if not is_excused:
                self.assertEqual(outcome.status, job.usual.status, news)
                self.assertEqual(outcome.output, job.usual.output)
            self.assert_whole(job, is_excused)
        return outcome

    def assert_whole(self, job: Job, is_excused: bool) -> None:
        files = self.written()
        self.assertEqual(set(files), set(job.files))
        for name, content in files.items():
            if content == OLD:
                self.assertTrue(is_excused, f"{name} was not written")
            elif name.endswith(".json"):  # which has times, and may have left something out
                self.assertEqual(json.loads(content).keys(), json.loads(job.files[name]).keys())
            elif name.endswith(".html"):
                self.assertEqual(content[-100:], job.files[name][-100:])
            else:
                self.assertEqual(content, job.files[name], name)

    def sweep(
        self, job: Job, kind: str, excuse: str, depth: int = 1, **more: str
    ) -> Iterator[Outcome]:
        """Strikes at each place in turn."""
        for place in itertools.count(1):
            outcome = self.attempt(job, excuse, FAULT=f"{kind}:{place}:{depth}", **more)
            if not self.mark.exists():
                return
            yield outcome

    def test_memory(self) -> None:
        victims = [("run", "subject"), ("check", "subject"), ("profile", "subject")]
        victims += [("check", "margay"), ("profile", "margay"), ("ptx", "margay")]
        if LONG:
            victims += [
                ("count", "subject"),
                ("stream", "margay-stream"),
                ("sound", "margay-stream"),
            ]
            victims += [("cc", "margay-cc"), ("query", "margay-query"), ("datalog", "margay-query")]
        for name, victim in victims:
            job = self.job(COMMANDS[name])
            depth = 3 if LONG and name not in ("cc", "query", "datalog") else 1
            count = len(list(self.sweep(job, "memory", NO_MEMORY, depth, FAULT_IN=victim)))
            print(f"{name}: memory refused at {count} places in {victim}")
            self.assertGreater(count, 3)

    def test_threads(self) -> None:
        for name in ["run", "check", "query", "stream" if LONG else "sound"]:
            self.assertTrue(list(self.sweep(self.job(COMMANDS[name]), "thread", NO_THREAD)))

    def test_device_memory(self) -> None:
        for command in ["run", "check", "profile"]:
            outcome = self.margay([command, SUBJECT, "4000000000"])  # a terabyte
            self.assertEqual(outcome.status, 3)
            self.assertRegex(outcome.errors, "cuMemAlloc.*CUDA_ERROR_OUT_OF_MEMORY")

    def test_full_disk(self) -> None:
        for name, command in COMMANDS.items():
            if name == "stream" and not LONG:
                command += " --sequential"  # which needs no NVRTC
            job = self.job(command)
            sizes = [len(content) for content in job.files.values()]
            for room in {0, min(sizes) // 2, sum(sizes) - min(sizes) // 2} if sizes else ():
                outcome = self.attempt(job, NO_ROOM, FAULT_FULL=f"{room}:{self.out}")
                self.assertRegex(outcome.errors, f"margay: .*out/.*{NO_ROOM}")
                # The status of `run` is the program's.
                self.assertEqual(outcome.status, job.words[0] != "run")

    def test_full_temporary_folder(self) -> None:
        compiles = [f"{STREAM} --sequential", "cc --target openmp -c a.c -o a.o"]
        for command in [COMMANDS["check"], COMMANDS["profile"], *compiles]:
            job = self.job(command)
            for room in [0, 40, 300]:
                full = f"{room}:{self.temporary}"
                outcome = self.attempt(job, NO_ROOM, FAULT_FULL=full, MARGAY_CACHE="off")
                self.assertIn(NO_ROOM, outcome.errors)
                self.assertNotEqual(outcome.status, 0)
                self.assertEqual(list(self.temporary.iterdir()), [])

    def test_a_profile_says_what_it_had_no_room_for(self) -> None:
        job, full = self.job(COMMANDS["profile"]), f"0:{self.temporary}"
        outcome = self.attempt(job, NO_ROOM, FAULT_FULL=full, FAULT_IN="subject")
        self.assertIn("kernel add is left out", outcome.errors)

    def test_full_output(self) -> None:
        commands = [COMMANDS["ptx"], COMMANDS["datalog"], f"{STREAM} --sequential"]
        for command in [*commands, "cc --explain a.c", "env"]:
            with self.subTest(command), open("/dev/full", "wb") as full:
                done = subprocess.run(
                    [MARGAY, *command.split()],
                    stdout=full,
                    stderr=subprocess.PIPE,
                    cwd=self.folder,
                    env=self.environment,
                )
                self.assertEqual(done.returncode, 1)
                self.assertIn(b"margay: cannot write", done.stderr)

    def test_death_in_a_write(self) -> None:
        try:
            os.close(os.open(self.folder, os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            self.skipTest("this file system has no nameless files")
        for name in (
            sorted(COMMANDS.keys() - {"ptx", "datalog"}) if LONG else ["run", "check", "sound"]
        ):
            self.assertTrue(list(self.sweep(self.job(COMMANDS[name]), "death", "")))

    def test_pipe_is_not_replaced(self) -> None:
        os.mkfifo(self.folder / "pipe")
        reader = os.open(self.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        self.margay(["check", "--json", "pipe", SUBJECT])
        self.assertTrue((self.folder / "pipe").is_fifo())
        self.assertEqual(json.loads(os.read(reader, 1 << 16))["findings"][0]["kind"], "leak")

    def cached(self) -> dict[Path, int]:
        return {path: path.stat().st_size for path in self.cache.rglob("*") if path.is_file()}

    def large_query(self) -> str:
        """Its table is large enough for the cache of columns."""
        self.file("large.csv", "word,n\n" + "".join(f"w{i % 999},{i}\n" for i in range(200_000)))
        return "query " + self.file("large.sql", "select max(word), sum(n) from large")

    def cache_users(self) -> list[str]:
        slow = [STREAM, "run a.cu", self.large_query()] if LONG else []
        return ["run ./subject", f"{STREAM} --sequential", *slow]

    def test_full_cache(self) -> None:
        for command in self.cache_users():
            job = self.job(command)
            for room in [0, 100]:
                shutil.rmtree(self.cache)
                self.cache.mkdir()
                outcome = self.attempt(job, "", FAULT_FULL=f"{room}:{self.cache}")
                self.assertEqual((outcome.errors, self.cached()), ("", {}))

    def test_damaged_cache(self) -> None:
        for command in self.cache_users():
            shutil.rmtree(self.cache, ignore_errors=True)
            job = self.job(command)
            whole = self.cached()
            self.assertTrue(whole)
            for path, size in whole.items():
                os.truncate(path, size // 2)
            self.attempt(job, "")
            self.assertEqual(self.cached().keys(), whole.keys())
            self.assertTrue(all(size > whole[path] // 2 for path, size in self.cached().items()))

    def share_cache(self, command: str, rounds: int) -> None:
        """Eight processes fill an empty cache, and three of them die if they write to it."""
        shutil.rmtree(self.cache, ignore_errors=True)
        job = self.job(command)
        whole = self.cached()
        for first in range(rounds):
            shutil.rmtree(self.cache)
            # One dies for certain, whereas the rest may find their work done.
            self.assertEqual(self.margay(job.words, FAULT="death:1").status, -signal.SIGKILL)
            fates = [{"FAULT": f"death:{1 + (first + i) % 3}"} if i < 3 else {} for i in range(8)]
            with ThreadPoolExecutor(len(fates)) as pool:
                outcomes = list(pool.map(lambda fate: self.margay(job.words, **fate), fates))
            for fate, outcome in zip(fates, outcomes, strict=True):
                if not fate or outcome.status != -signal.SIGKILL:
                    self.assertEqual((outcome.status, outcome.errors), (0, ""))
                    self.assertEqual(outcome.output, job.usual.output)
            self.assertEqual({p for p in self.cached() if p.suffix != ".part"}, set(whole))
            # What is there is good, so a further run replaces none of it.
            before = {path: path.stat().st_ino for path in whole}
            self.attempt(job, "")
            self.assertEqual({path: path.stat().st_ino for path in whole}, before)

    def test_shared_kernel_cache(self) -> None:
        self.share_cache("run ./subject 4 2 3", 30 if LONG else 1)

    @long_only
    def test_other_shared_caches(self) -> None:
        self.share_cache(STREAM, 3)
        self.share_cache("run a.cu", 2)
        self.share_cache(self.large_query(), 3)


main()
