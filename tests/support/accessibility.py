"""axe-core's check of a page that is open in a browser."""

_RUN = """async () => (await axe.run()).violations.flatMap(
    rule => rule.nodes.map(node => `${rule.id} at ${node.target}: ${node.failureSummary}`))"""


def violations(page, tools):
    """One line for each element that breaks a rule. `tools` is the fixture of that name."""
    script = tools / "axe" / "node_modules" / "axe-core" / "axe.min.js"
    assert script.exists(), f"Run .ci/tools/axe.sh {tools}"
    page.evaluate(script.read_text())  # the page's policy allows no script tag to be added
    return page.evaluate(_RUN)
