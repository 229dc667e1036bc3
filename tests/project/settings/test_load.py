import pytest

from sidecar.errors import SettingsError
from sidecar.project.project import Project

SYSTEM = '[systems.a]\nindex = "shop"\nfields = ["title"]\n'


def test_paths_are_relative_to_the_file_and_systems_inherit(write):
    text = f"""judgments = "j.csv"
        {SYSTEM}params = {{ boost = 2, tie = 0 }}
        [systems.b]
        extends = "a"
        template = "t.json"
        params = {{ tie = 1 }}
    """
    path = write("team/sidecar.toml", text)
    settings = Project.open(path).settings
    child = settings.systems["b"]
    assert settings.judgments == (path.parent / "j.csv",)
    assert (child.index, child.fields, child.template) == ("shop", (), path.parent / "t.json")
    assert child.params == {"boost": 2, "tie": 1}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(tmp_path, encoding):
    (tmp_path / "s.toml").write_text(SYSTEM, encoding=encoding, newline="\r\n")
    assert Project.open(tmp_path / "s.toml").settings.systems["a"].index == "shop"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('judgements = "j.csv"', "unknown key judgements; did you mean 'judgments'"),
        (SYSTEM + 'id_feild = "sku"', "systems.a.id_feild; did you mean 'id_field'"),
        (SYSTEM + 'extend = "a"', "did you mean 'extends'"),
        (SYSTEM + 'feedback = { sorce = "top" }', "systems.a.feedback.sorce; did you mean 'source'"),
        ("[gate]\nmargn = 1", "gate.margn; did you mean 'margin'"),
        ('[cluster]\napi_key = "hunter2"', "SIDECAR_API_KEY"),
        ('depth = "deep"', "depth: Expected `int`"),
        ('[systems.a]\nindex = "shop"\nfields = "title"', "systems.a.fields: Expected `array`"),
        ('[systems.a]\nindex = "shop"', "systems.a: give exactly one of fields, template"),
        (SYSTEM + 'extends = "b"\n[systems.b]\nextends = "a"', "a -> b -> a"),
        (SYSTEM + 'extends = "aa"', "unknown 'aa'"),
        (SYSTEM + 'cluster = "staging"', r"no \[clusters.staging\]"),
        (SYSTEM.replace(".a]", '."../a"]'), "system name"),
        ('systems.a = "shop"', "systems.a must be a table"),
        ("depth = ", "not valid TOML"),
    ],
)
def test_a_fault_is_named(write, text, message):
    with pytest.raises(SettingsError, match=message) as raised:
        Project.open(write("sidecar.toml", text))
    assert "hunter2" not in str(raised.value)
