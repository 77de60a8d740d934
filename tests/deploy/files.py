import yaml

from tests.needs import PROJECT

DEPLOY = PROJECT / "deploy"


def load(name, replacing=None):
    """A YAML or JSON file of deploy/, after the given replacements in its text."""
    text = (DEPLOY / name).read_text()
    for old, new in (replacing or {}).items():
        text = text.replace(old, str(new))
    return yaml.safe_load(text)
