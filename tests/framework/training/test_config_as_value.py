import numpy as np
import pytest

import textmargin as tm


@pytest.mark.parametrize("method", [{"learner": "auto:seconds=0.02"}, {"kernel": ["rbf", "poly"]}])
def test_a_models_config_trains_the_same_model(tagged_tickets, method):
    model = tm.train(tagged_tickets, seed=3, **method)
    again = tm.train(tagged_tickets, config=model.config)
    assert again.config == model.config
    np.testing.assert_allclose(
        again.scores(tagged_tickets), model.scores(tagged_tickets), atol=1e-5
    )
