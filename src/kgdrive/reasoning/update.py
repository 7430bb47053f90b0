"""Updates the rules' conclusions and the stored risks. Every command that changes the graph calls it."""

from kgdrive.reasoning.readings import drop_stray_risks
from kgdrive.workspace.derived import Derived
from kgdrive.workspace.folder import Workspace
from kgdrive.workspace.manifest import Manifest


def update_derived(workspace: Workspace, manifest: Manifest) -> None:
    """Changes `manifest.derived` to fit the rest of `manifest`. Call it under the write lock, before the commit."""
    drop_stray_risks(workspace, manifest)
    derived = manifest.derived
    if not (derived.rules and manifest.days):
        manifest.derived = Derived(rules=derived.rules, risks=derived.risks, predictors=derived.predictors)
        return
    # These imports load rdflib's SPARQL parser, which is slow, so a workspace without rules skips them.
    from kgdrive.reasoning.rules.daily import DailyRules
    from kgdrive.reasoning.rules.hindsight import update_hindsight
    from kgdrive.reasoning.rules.program import Program

    program = Program.of(derived.rules)
    derived.rules = program.stored_rules()
    DailyRules(workspace, manifest, program).update()
    update_hindsight(workspace, manifest, program)
