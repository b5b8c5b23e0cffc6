"""Train on a few model-written tickets, then route new ones and pass the unknown to a person."""

import textmargin as tm

TICKETS = {
    "billing": [
        "I was charged twice for one order",
        "please refund my last payment",
        "the invoice shows the wrong amount",
        "my card was charged but there is no invoice",
        "when will the refund reach my card",
        "the payment failed but the amount was taken",
    ],
    "shipping": [
        "my parcel has not arrived",
        "the courier left the parcel at the wrong address",
        "tracking has not moved for a week",
        "can I change the delivery address",
        "the delivery arrived damaged",
        "the courier gave no tracking number",
    ],
    "account": [
        "I forgot my password",
        "my account is locked",
        "the password reset email never comes",
        "how do I change my login email",
        "please delete my account",
        "login says that I am locked out",
    ],
}

texts = [text for group in TICKETS.values() for text in group]
labels = [team for team, group in TICKETS.items() for _ in group]
model = tm.train(tm.Corpus(texts, labels), learner="linear-svm")

new = ["refund the double charge", "where is the courier with my parcel", "bonjour"]
answers = model.classify(new)
for text, (team,), known in zip(new, answers.labels, answers.known, strict=True):
    if known:
        words = [word["word"] for word in tm.explain(model, text, top=2)["for"]]
        print(f"{text!r} goes to {team}, because of: {', '.join(words)}")
    else:
        print(f"{text!r} has no known word, so it goes to a person")
