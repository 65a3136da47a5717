import pytest
from django_scopes import ScopeError

from tenants import statements
from tenants.models import Member
from tenants.working import working_for


def test_work_for_no_tenant_sees_no_tenants_rows(acme):
    with working_for(None):
        with pytest.raises(ScopeError):
            Member.objects.count()
        with pytest.raises(ScopeError):
            statements.exists(Member, "is_admin")
