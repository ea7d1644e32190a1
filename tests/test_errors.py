"""Messages that name a setting."""

import pickle

import pytest

from sentiment_tf.errors import InputError, Setting, use_flag_syntax


@pytest.mark.parametrize(
    ("setting", "flag", "keyword"),
    [
        (Setting("classes"), "--classes", "`classes`"),
        (Setting("classes", ("1", "0")), "--classes=1,0", "classes=['1', '0']"),
        (Setting("epochs", 0), "--epochs=0", "epochs=0"),
        (Setting("epochs", 1), "--epochs=1", "epochs=1"),
        (Setting("attention", True), "--attention", "attention=True"),
        (Setting("attention", False), "--noattention", "attention=False"),
        (Setting("sheet", "Q1 data"), "--sheet='Q1 data'", "sheet='Q1 data'"),
    ],
)
def test_setting_is_flag_in_command_and_keyword_in_python(setting, flag, keyword):
    with use_flag_syntax():
        assert str(InputError(t"{setting}")) == flag
    assert str(InputError(t"{setting}")) == keyword


def test_input_error_keeps_text_that_looks_like_flag():
    path = "reviews --final.csv"
    assert str(InputError(t"{path!r}: {1234.5:,.0f}")) == "'reviews --final.csv': 1,234"
    assert str(InputError(f"{path} is empty")) == "reviews --final.csv is empty"


def test_input_error_collects_nested_settings_and_pickles():
    cause = InputError(t"pass {Setting('sheet')}")
    hint = t"or {Setting('encoding', 'utf-8')}"
    error = pickle.loads(pickle.dumps(InputError(t"{cause} {hint}")))
    assert (str(error), error.settings) == ("pass `sheet` or encoding='utf-8'", ("sheet", "encoding"))
