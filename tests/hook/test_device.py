"""The hook's use of timing events, against the simulated device."""

import json

import pytest

ON_DEVICE = """
        import json, simulated_device as device
        device.install()
        model = nn.Sequential(device.Layer(8, 8, 10, 10), device.Layer(8, 1, 10, 10))
        optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
"""


def test_events_are_sampled_never_waited_for_and_kept_out_of_captures(work):
    done = work.run(
        work.torch_script(
            ON_DEVICE
            + """
        model = nn.Sequential(device.Layer(8, 1, 1, 1))
        optimizer = torch.optim.SGD(model.parameters(), lr=0.001)
        for step, x in enumerate(DataLoader(torch.ones(1500, 8))):
            learn(model, optimizer, x)
            if step % 10 == 0:
                with device.capture():
                    learn(model, optimizer, x)
        print(json.dumps(device.calls))
        """
        )
    )
    calls = json.loads(done.stdout)
    assert calls.keys() == {"record", "query", "elapsed_time"}
    assert 30 < calls["record"] < 1500 * 2


@pytest.mark.slow
def test_a_job_on_the_cpu_makes_no_event_calls(work):
    report = work.diagnose(
        """
        import simulated_device as device
        device.install()
        torch.cuda.memory_allocated = lambda index: 0
        model, optimizer = small()
        for step in range(30):
            learn(model, optimizer, torch.ones(1, 8))
        assert not device.calls
        """
    )
    assert report["exposed_ms"] is None


@pytest.mark.parametrize("compiled", [False, True])
def test_the_same_sleep_costs_only_where_the_device_is_idle(work, compiled):
    report = work.diagnose(
        ON_DEVICE
        + f"""
        if {compiled}:
            import warnings
            warnings.simplefilter("error", UserWarning)
            for layer in model:
                layer.forward = torch.compiler.disable(layer.forward)
            model = torch.compile(model, backend="eager")
        for step, x in enumerate(DataLoader(torch.ones(60, 8))):
            time.sleep(0.015)  # exposed
            loss = model(x).sum()
            time.sleep(0.015)  # hidden
            loss.backward()
            optimizer.step()
            device.Scalar(loss).item()
        """
    )
    finding = report["findings"][0]
    assert finding["where"]["line"] == work.line_of("# exposed")
    assert finding["cost_ms"] < report["ledger_ms"]["user_code"] + 0.001


def test_a_seeded_job_with_passes_inside_passes_is_bit_identical(work):
    job = work.torch_script(
        ON_DEVICE
        + """
        from torch.utils.checkpoint import checkpoint
        model = nn.Sequential(device.Layer(8, 8, 1, 1), nn.Dropout(), device.Layer(8, 1, 1, 1))
        optimizer = torch.optim.Adam(model.parameters())
        recomputed = lambda x: checkpoint(model, x.requires_grad_(), use_reentrant=True)
        for x in DataLoader(torch.randn(200, 8), 4, shuffle=True):
            print(learn(recomputed, optimizer, x).item().hex())
        """
    )
    assert work.run(job).stdout == work.call(job).stdout != ""
    assert work.report()["steps"]["count"] == 50
