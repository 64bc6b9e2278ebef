"""Titles name things as the source does, and say each thing once."""

from tests.support import fixed_report


def titles(text, name="kernel.c"):
    return [fix.title for loop in fixed_report(text, name).loops for fix in loop.fixes]


def test_a_safe_swap_keeps_capitals_and_displaces_a_promise_that_gains_far_less():
    text = (
        "      SUBROUTINE TRI(A,N)\n      REAL A(N,N)\n      DO 90 I=1,N\n      DO 90 J=1,I\n"
        "      A(I,J)=A(I,J)*2.\n   90 CONTINUE\n      END\nC\n"
    )
    assert titles(text, "k.f") == ["Swap the loops over `I` and `J`"]


def test_reductions_of_one_kind_are_named_together():
    text = """
        float moments(const float *x, int n) {
          float s = 0, q = 0;
          for (int i = 0; i < n; i++) { s += x[i]; q += x[i] * x[i]; }
          return q - s;
        }
    """
    assert titles(text)[0].startswith("Allow reordering the sums in `")


def test_a_module_procedure_has_no_interface_block_to_change():
    text = """
        module m
        contains
          subroutine twice(a)
            real :: a(:)
            a = 2 * a
          end subroutine
        end module
    """
    (title,) = titles(text, "k.f90")
    assert title.endswith("as `a`, or can afford a copy)")
