"""Random work on two machines with two servers. Each add or edit brings a word that occurs nowhere else."""

import os
import random
import re
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import pytest

from aurelio.brain.maintenance import purge_brains
from aurelio.brain.summaries import ConversationFacts, save_summary
from aurelio.brain.sync.remote import SyncError
from aurelio.core.home import Home
from aurelio.core.settings import Settings
from tests.support.brains import brain_at
from tests.support.syncing import Central, clone, git, new_origin

SEEDS = int(os.environ.get("SYNC_MODEL_SEEDS", 2))
STEPS = 130
MACHINES = ("desk", "laptop")
PROJECTS = ("acme/web-app", "acme-web/app")
PERSONAL = ""


def words_in(text):
    return set(re.findall(r"word\d+x", text))


def words_under(folder):
    files = (file for file in folder.rglob("*") if file.is_file() and ".git" not in file.parts)
    return {word for file in files for word in words_in(file.read_bytes().decode("latin-1"))}


def visible_words(brain):
    return {word for entry in brain.entries() for word in words_in(brain.read(entry.id)[1])}


class World:
    def __init__(self, folder, seed):
        self.folder, self.chance = folder, random.Random(seed)
        self.servers = [Central(folder / name) for name in ("one", "other")]
        for project in PROJECTS:
            origin = new_origin(folder / "origins" / f"{project}.git")
            for machine in MACHINES:
                root = clone(origin, self.root(machine, project))
                (root / ".git/info/attributes").write_text("*.md merge=union\n")
        self.words = 0
        self.belongs = defaultdict(set)  # words by project
        self.summarised = {}  # the machine, by word
        self.forgotten = set()
        self.may_return = set()  # edited, committed or restored, each of which can outlast a forget

    def root(self, machine, project):
        return self.folder / machine / project / "backend"

    def brain(self, machine, project):
        return brain_at(self.folder / machine / "home", workspace=self.root(machine, project))

    def new_word(self, project):
        self.words += 1
        self.belongs[project].add(word := f"word{self.words}x")
        return word

    def pick(self, brain, project):
        entries = sorted(brain.entries("memory"), key=lambda entry: Path(entry.path).name[:12])
        if not entries:
            return None, "", project
        entry, text = brain.read(self.chance.choice(entries).id)
        return entry, text, project if Path(entry.path).is_relative_to(brain.folder) else PERSONAL

    def add(self, brain, root, project):
        if self.chance.random() < 0.25:
            brain, project = brain.personally(), PERSONAL
        brain.save(self.new_word(project))

    def edit(self, brain, root, project):
        entry, text, project = self.pick(brain, project)
        if entry:
            text = f"{text}{self.new_word(project)}"
            self.may_return |= words_in(text)
            brain.edit(entry.id, text)

    def forget(self, brain, root, project):
        entry, text, _ = self.pick(brain, project)
        if entry:
            hidden = brain.folder / "from-server/memories" / Path(entry.path).name
            words = words_in(text + (hidden.read_text() if hidden.exists() else ""))
            self.forgotten |= words
            brain.forget(entry.id)
            assert words <= words_under(brain.personal / ".state/trash")

    def restore(self, brain, root, project):
        for file in sorted(brain.trash.listed(brain.visible), key=lambda file: file.name[:20])[:1]:
            self.may_return |= words_in(brain.read(brain.restore(file.id).id)[1])

    def summarise(self, brain, root, project):
        word = self.new_word("summaries")
        self.summarised[word] = brain.personal
        save_summary(brain, ConversationFacts("generic", word, task=word))

    def purge(self, brain, root, project):
        home = self.chance.choice([brain.personal.parent, *(server.home for server in self.servers)])
        purge_brains(Home.at(home), Settings())

    def commit(self, brain, root, project):
        git(root, "checkout", "main", check=False)
        git(root, "add", "-A")
        git(root, "commit", "-m", "Work", check=False)
        self.may_return |= words_in(git(root, "grep", "word", check=False).stdout)
        if git(root, "pull", "--no-rebase", "--no-edit", "origin", "main", check=False).returncode:
            git(root, "add", "-A")  # an edit against a deletion: keep the edit
            git(root, "commit", "--no-edit")
        git(root, "push", "origin", "HEAD:main")

    def pull(self, brain, root, project):
        pulled = git(root, "pull", "--ff-only", "origin", "main", check=False)
        assert "untracked" not in pulled.stderr

    def clean(self, brain, root, project):
        git(root, "clean", self.chance.choice(["-fd", "-fdx"]))

    def visit_older_commit(self, brain, root, project):
        if not git(root, "checkout", "--detach", "HEAD~1", check=False).returncode:
            self.sync(brain, root, project)
            assert "untracked" not in git(root, "checkout", "main", check=False).stderr

    def stash(self, brain, root, project):
        if "Saved" in git(root, "stash", "-u").stdout:
            self.sync(brain, root, project)
            git(root, "stash", "pop")

    def sync(self, brain, root, project):
        server, loss = self.chance.choice(self.servers), self.chance.choice([0, 0, 0, 0.15, 1])
        server.fails = lambda: self.chance.random() < loss
        before = git(root, "diff", "HEAD").stdout
        with suppress(SyncError):
            server.sync(brain, unattended=self.chance.random() < 0.3)
        server.fails = lambda: False
        assert git(root, "diff", "HEAD").stdout == before

    def step(self):
        weights = {self.sync: 12, self.add: 5, self.edit: 4, self.forget: 2, self.commit: 2, self.pull: 2}
        rare = (self.restore, self.summarise, self.purge, self.clean, self.visit_older_commit, self.stash)
        weights |= dict.fromkeys(rare, 1)
        (action,) = self.chance.choices(list(weights), list(weights.values()))
        machine, project = self.chance.choice(MACHINES), self.chance.choices(PROJECTS, [3, 1])[0]
        print(machine, project, action.__name__, self.words)
        action(self.brain(machine, project), self.root(machine, project), project)

    def check_privacy(self):
        one, other = (words_under(server.home / "brains") for server in self.servers)
        assert not one & other
        assert not (one | other) & self.belongs["summaries"]
        for machine in MACHINES:
            personal = self.folder / machine / "home" / "brain"
            assert all(
                self.summarised[word] == personal for word in words_under(personal) & self.summarised.keys()
            )
            for project in PROJECTS:
                assert words_under(self.root(machine, project)) <= self.belongs[project]


@pytest.mark.parametrize("seed", range(SEEDS))
def test_nothing_is_lost_unless_forgotten_and_nothing_goes_astray(tmp_path, seed):
    world = World(tmp_path, seed)
    for server in world.servers:  # by chance alone, one of them may never own anything
        brain = world.brain(MACHINES[0], PROJECTS[0])
        brain.save(world.new_word(PROJECTS[0]))
        assert len(server.sync(brain).sent) == 1
    for step in range(STEPS):
        world.step()
        if step % 10 == 0:
            world.check_privacy()

    places = [(machine, project) for project in PROJECTS for machine in MACHINES]
    for settle in (False, True, True):
        for machine, project in places:
            for server in world.servers:
                server.sync(world.brain(machine, project))
        for machine, project in places if settle else ():
            world.commit(None, world.root(machine, project), project)
    world.check_privacy()

    for project in PROJECTS:
        desk, laptop = brains = [world.brain(machine, project) for machine in MACHINES]
        for server in world.servers * 2:
            server.sync(desk, laptop)
        found = visible_words(desk) - world.belongs["summaries"]
        assert found == visible_words(laptop) - world.belongs["summaries"]
        assert not found & world.forgotten - world.may_return
        # What `git clean` took before any sync is in the trash.
        trashed = (file for brain in brains for file in brain.trash.listed(brain.visible))
        found |= words_in("".join(file.content.decode() for file in trashed if file.reason == "missing"))
        assert (world.belongs[project] | world.belongs[PERSONAL]) - world.forgotten <= found
