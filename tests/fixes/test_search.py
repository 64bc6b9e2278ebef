"""The search, with proposals made here and the real compiler to judge them."""

import pytest

from lanewise.fixes import goals, search
from lanewise.fixes.candidate import Candidate, Declined
from lanewise.fixes.editing.writing import lines_before
from lanewise.report import Safety
from tests.support import fixed_report

SUM = """
    float total(const float *a, int n) {
      float sum = 0;
      for (int i = 0; i < n; i++) {
        sum += a[i];
      }
      return sum;
    }
"""
GATHER = """
    void scale(float *a, const float *b, const int *at, int n) {
      for (int i = 0; i < n; i++)
        a[i] *= b[at[i]];
    }
"""
COSTLY = """
    void divide(long *restrict a, const long *restrict b, int n) {
      for (int i = 0; i < n; i++)
        a[i * 9] /= b[i * 9];
    }
"""
ASSUME = "#pragma clang loop vectorize(assume_safety)"


@pytest.fixture
def propose(monkeypatch):
    def install(*proposers):
        def proposals(subject):
            return [each(subject) for each in proposers]

        monkeypatch.setattr(goals, "proposals_for_loop", proposals)

    return install


def line(kind, text, offset=0, **risk):
    def candidate(subject):
        edit = lines_before(subject.source.span.line + offset, [text])
        return Candidate(kind, kind, (edit,), **risk)

    return candidate


def only_loop(text, flags=""):
    (loop,) = fixed_report(text, flags=flags).loops
    return loop


def test_an_edit_that_the_vectorizer_refuses_is_listed_as_tried(propose):
    propose(line("comment", "// Faster!", proof="it is a comment"), lambda _: Declined("x", "no"))
    loop = only_loop(SUM)
    assert loop.fixes == ()
    assert [(each.title, each.outcome.partition(":")[0]) for each in loop.tried] == [
        ("X", "no"),
        ("Comment", "still scalar"),
    ]


def test_a_claim_of_safety_is_overruled_when_the_sum_comes_out_reordered(propose):
    propose(line("permit", "#pragma clang fp reassociate(on)", offset=1, proof="wrongly claimed"))
    (fix,) = only_loop(SUM).fixes
    assert (fix.safety, fix.proof) == (Safety.CHANGES_FP, None)
    assert fix.result.width == 8
    assert fix.result.gain > 1


def test_a_proved_dependence_is_never_denied(propose, monkeypatch):
    monkeypatch.setattr(search, "proposals_for_finding", lambda _: [])
    propose(line("promise", ASSUME, assumes="all is well", forces=True))
    loop = only_loop("""
        void smooth(float *a, int n) {
          for (int i = 3; i < n; i++)
            a[i] = a[i - 3] * 2;
        }
    """)
    assert loop.fixes == ()
    assert loop.tried[0].outcome == "it would cause `false-independence`"


def test_a_loop_forced_past_the_cost_model_is_not_offered(propose):
    propose(line("force", "#pragma clang loop vectorize(enable)", proof="a hint", forces=True))
    loop = only_loop(COSTLY)
    assert loop.fixes == ()
    assert "no gain" in loop.tried[0].outcome


def test_a_forced_loop_whose_gain_is_unknown_says_that_it_is_forced(propose):
    propose(line("force", "#pragma clang loop vectorize_width(8)", proof="a hint", forces=True))
    (fix,) = only_loop(COSTLY).fixes
    assert fix.title == "Force (overrides the cost model)"


def test_a_step_that_is_not_needed_is_left_out(propose):
    propose(
        line("comment", "// Faster!", proof="it is a comment"),
        line("promise", ASSUME, assumes="`a` and `b` never overlap"),
    )
    (fix,) = only_loop(GATHER).fixes
    assert fix.title == "Promise (assumes that `a` and `b` never overlap)"


def test_steps_are_combined_where_one_is_not_enough(propose):
    propose(
        line("permit", "#pragma clang fp reassociate(on)", offset=1, changes="rounding differs"),
        lambda _: Candidate("flag", "add a flag", flags=("-fno-math-errno",), assumes="so"),
    )
    (fix,) = only_loop(SUM.replace("a[i]", "__builtin_sqrtf(a[i])")).fixes
    assert (fix.kinds, fix.flags) == (("permit", "flag"), ("-fno-math-errno",))
    assert (fix.safety, fix.changes_fp) == (Safety.ASSUMES, True)


def test_an_edit_that_does_not_compile_is_not_offered(propose):
    propose(line("break", "#error no", proof="none"))
    loop = only_loop(SUM)
    assert loop.fixes == ()
    assert "does not compile" in loop.tried[0].outcome


def test_a_candidate_must_give_a_proof_or_a_risk():
    with pytest.raises(ValueError, match="neither"):
        Candidate("kind", "do something")
