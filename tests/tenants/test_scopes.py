import pytest
from django_scopes import ScopeError

from infra.db import sql
from infra.db.connections import task_context
from tenants.models import Member


def test_work_for_no_tenant_sees_no_tenants_rows(acme):
    with task_context(None):
        with pytest.raises(ScopeError):
            Member.objects.count()
        with pytest.raises(ScopeError):
            sql.exists(Member, "is_admin")
