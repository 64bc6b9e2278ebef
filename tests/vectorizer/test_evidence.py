import pytest

from lanewise.errors import ToolFailure
from lanewise.ir import provenance
from tests.support import analysis_of


def test_marks_that_llvm_rejects_give_a_failure_and_no_verdict(monkeypatch):
    location = provenance._location
    scopes = []

    def in_the_first_function(line, column, scope):
        scopes.append(scope)
        return location(line, column, scopes[0])

    monkeypatch.setattr(provenance, "_location", in_the_first_function)
    with pytest.raises(ToolFailure, match="lost track"):
        analysis_of("""
            void f(int *a, int n) { for (int i = 0; i < n; i++) a[i]++; }
            void g(int *a, int n) { for (int i = 0; i < n; i++) a[i]--; }
        """)
