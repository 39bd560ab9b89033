"""The parts of a brief that only a turn in a change has."""

from covey.checks.guard import Guard
from covey.engine.projects import commits
from covey.engine.projects.sites import Site
from covey.engine.turns.briefs import changes
from covey.engine.turns.briefs.work_so_far import CHANGES_CHARS, SEEN_CHARS, file_at
from covey.protocol.formats.text import listed, one_line
from covey.protocol.settings.role import Role
from covey.protocol.snapshot import Edit
from covey.protocol.turns.brief_parts import BriefPart
from covey.protocol.turns.turn import Turn


def about(site: Site, role: Role, guard: Guard) -> BriefPart:
    lines = [f"Your work tree is the project {site.project}. Plans and reviews go in your summary, not in its files."]
    if role.writes:
        lines.append("If you change files, your summary is the commit's message: a short subject, then why.")
        examples = commits.habit(site.objects, site.start).examples
        if examples:
            lines.append("Write it like these:")
            lines += [f"> {one_line(guard.redact(subject), 100)}" for subject in examples]
    if site.conflicts:
        lines.append(f"The base was merged in, with conflicts to resolve in {listed(site.conflicts, 30)}.")
    return BriefPart("Project", "\n".join(lines))


def diffs(site: Site, guard: Guard, last_look: Turn | None) -> list[BriefPart]:
    """The change's own work, parted at the role's last look. What came with a merge of the base is left out."""
    objects = site.objects
    work = objects.diff(site.start, site.head) if site.start != site.head else []
    seen = last_look.head if last_look and last_look.head and objects.resolve(last_look.head) else ""
    if not seen:
        found = changes.compare(objects, guard, work, in_project=True)
        return [changes.part("Changed in this work so far", "changes", found, CHANGES_CHARS)] if work else []
    fork = objects.git.line("merge-base", site.start, seen) if seen != site.start else seen
    earlier = objects.diff(fork, seen) if fork != seen else []
    if not (work or earlier):
        return []
    before = {edit.path: edit.before for edit in work} | {edit.path: edit.after for edit in earlier}
    since = [Edit(path, entry, file_at(objects, site.head, path)) for path, entry in sorted(before.items())]
    found = changes.compare(objects, guard, since, in_project=True)
    recent = changes.part("Changed since your last turn", "changes", found, CHANGES_CHARS)
    found = changes.compare(objects, guard, earlier, in_project=True)
    return [
        changes.part("Changed up to your last turn, in this work", "earlier-changes", found, SEEN_CHARS),
        recent._replace(text=recent.text or "Nothing in the files of this work."),
    ]
