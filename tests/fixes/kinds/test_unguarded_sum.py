from lanewise.fixes.kinds.unguarded_sum import KIND, unguarded_sum
from tests.execution import built_library
from tests.fixes.reduction_support import Asked, results
from tests.support import applied, fixed_report


def test_the_search_completes_a_conditional_sum():
    text = """
        void positive(float *a, float *out, int n) {
          float s = 0;
          for (int i = 0; i < n; i++)
            if (a[i] > 0)
              s = s - a[i];
          *out = s;
        }
    """
    (fix,) = (each for each in fixed_report(text).loops[0].fixes if KIND in each.kinds)
    assert fix.kinds == (KIND, "reorder-reduction")
    edited = applied(text, fix)
    assert "s -= a[i] > 0 ? a[i] : 0;" in edited
    assert results(built_library(edited), "positive") == results(built_library(text), "positive")


def test_merge_reads_only_what_the_condition_has_read():
    statements = {
        "same": "if (a(j) > 0) s = s + 2 * abs(a(j))",
        "other": "if (a(j) > 0) s = s + out(j)",
        "divides": "if (a(j) > 0) s = s + 1 / a(j)",
        "regroups": "if (a(j) > 0) s = s - a(j) + 1",
    }
    text = "".join(
        f"subroutine {name}(a, out, n) bind(c)\n  integer, value :: n\n  real :: a(*), out(*)\n"
        f"  s = 0\n  do j = 1, n\n    {statement}\n  end do\n  out(1) = s\nend\n"
        for name, statement in statements.items()
    )
    asked = Asked(unguarded_sum, text, "k.f90")
    assert [name for name, found in asked.proposals.items() if found] == ["same"]
    assert "s = s + merge(2 * abs(a(j)), 0.0, a(j) > 0)" in asked.edited
    before, after = (built_library(each, "k.f90") for each in (text, asked.edited))
    assert results(after, "same") == results(before, "same")
