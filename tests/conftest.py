import pytest
from distributed import LocalCluster

from tests.environments import ensure_interpreter


@pytest.fixture(scope="session")
def old_python():
    """Return an interpreter with ArviZ 0.23, PyMC 5 and Bambi."""
    return ensure_interpreter("old")


@pytest.fixture(scope="session")
def new_python():
    """Return an interpreter with ArviZ 1.4, PyMC 6 and Bambi."""
    return ensure_interpreter("new")


@pytest.fixture(scope="session")
def newest_python():
    """Return Python 3.15 with ArviZ 1.4. It has no h5py, so it cannot save draws."""
    return ensure_interpreter("newest-python")


@pytest.fixture(scope="session")
def defective_python():
    """Return an interpreter with arviz-stats 1.3.1, whose `summary` ignores `ci_kind="hdi"`."""
    return ensure_interpreter("defective")


@pytest.fixture(scope="session", params=["old", "new"])
def major_version(request):
    return request.param


@pytest.fixture(scope="session")
def python(request, major_version):
    return request.getfixturevalue(f"{major_version}_python")


@pytest.fixture(scope="session")
def joblib_python():
    return ensure_interpreter("joblib", ["arviz==1.4.*", "ipykernel", "joblib"])


@pytest.fixture
def cluster():
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as local_cluster:
        yield local_cluster
