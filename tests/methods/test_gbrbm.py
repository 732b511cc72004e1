from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from maths import central_differences, correlated, fitted, rows_of, training_of
from scipy import integrate, special

from fdd_core.evaluation import standins
from fdd_core.methods.descent import mini_batches
from fdd_core.methods.gbrbm import BoltzmannMachine, Gbrbm, each_alone, exact_split

STATES = np.array(list(product([0, 1], repeat=4)))


def machine_of(visible):
    random = np.random.default_rng(0)
    return BoltzmannMachine(*(random.normal(0, 0.7, shape) for shape in [(4, visible), visible, 4, visible]))


def test_free_energy_sums_over_the_hidden_states():
    machine, v = machine_of(3), np.array([0.3, -1.2, 2.0])
    scale = np.exp(machine.log_scale)
    energies = (((v - machine.visible_bias) / scale) ** 2).sum() / 2 - STATES @ machine.hidden_bias
    energies -= STATES @ machine.weights @ (v / scale)
    assert machine.free_energy(v[None]) == pytest.approx(-special.logsumexp(-energies))


def test_the_density_has_its_closed_form_total():
    machine = machine_of(1)
    scale, y = np.exp(machine.log_scale[0]), STATES @ machine.weights[:, 0]
    terms = np.exp(STATES @ machine.hidden_bias + y * machine.visible_bias[0] / scale + y**2 / 2)
    total, _ = integrate.quad(lambda v: np.exp(-machine.free_energy(np.array([[v]]))[0]), -30, 30, points=[0])
    assert total == pytest.approx(np.sqrt(2 * np.pi) * scale * terms.sum())


def test_gradients_match_central_differences():
    machine, v, share = machine_of(3), correlated(5, 3), np.array([1, 1, -1, 0.5, -2])
    for gradient, array in zip(machine.gradients(v, share), vars(machine).values(), strict=True):
        assert gradient == pytest.approx(central_differences(lambda: share @ machine.free_energy(v), array), abs=1e-6)


def test_huge_inputs_stay_finite():
    assert np.isfinite(machine_of(3).free_energy(np.array([[1e6, -1e6, 1e6]]))).all()


def test_the_split_is_exact():
    machine, z, whitening = machine_of(3), correlated(20, 3), correlated(3, 3, seed=1)
    z[0], z[:, 1] = 0, 0
    parts, energy = exact_split(machine, whitening, z), machine.free_energy(z @ whitening)
    assert parts.sum(axis=1) == pytest.approx(energy - energy[0], abs=1e-8)
    assert not parts[:, 1].any()


def test_the_papers_parts_add_up_only_without_weights():
    z = correlated()
    trained = fitted(Gbrbm, training_of(z), whiten=False, epochs=30).machine
    empty = replace(trained, weights=0 * trained.weights)
    gaps = [each.free_energy(z) - each_alone(each, np.eye(6), z).sum(axis=1) for each in (empty, trained)]
    assert gaps[0].std() < 1e-9 and gaps[1].std() > 0.1
    alone = trained.free_energy(z * np.eye(6)[2]) - trained.free_energy(np.zeros((1, 6)))
    assert each_alone(trained, np.eye(6), z)[:, 2] == pytest.approx(alone)


@pytest.mark.parametrize("shape", [standins.two_clusters, standins.circle])
def test_a_fault_in_the_middle_of_normal_data_is_seen(shape):
    (normal, _), (fresh, faulty) = shape(500, seed=0), shape(2000, seed=1)
    centre, scale = normal.mean().to_numpy(), normal.std().to_numpy()
    method = fitted(Gbrbm, training_of((normal.to_numpy() - centre) / scale))
    fresh, faulty = (
        method.score(rows_of((x.to_numpy() - centre) / scale), {}).statistics["free_energy"] for x in (fresh, faulty)
    )
    assert np.mean(faulty > np.quantile(fresh, 0.99)) > 0.95


def test_steps_are_capped_however_many_rows():
    batches = mini_batches(100_000, 64, epochs=200, max_steps=50, random=np.random.default_rng(0))
    assert len(batches) == 50 and max(map(len, batches)) <= 65
