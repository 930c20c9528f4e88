"""Prints NLTK's BLEU and rank_bm25's scores, as written into the tests of the select task.

They belong in crates/metrics/tests/selection.rs and crates/data/tests/matching.rs.
"""

import math

from nltk.translate.bleu_score import SmoothingFunction, sentence_bleu
from rank_bm25 import BM25Okapi

GOLD = "rinse the rice and then boil the rice for ten minutes"
PREDICTIONS = [
    "rinse the rice and then boil the rice",
    "first rinse the rice and then boil the rice for ten minutes or so",
    "boil the rice for ten minutes and then rinse the rice",
    "the the the the the the the the the the the the",
    "minutes ten for boil",
    "peel four large potatoes",
    "boil the rice",
    "ten minutes",
    "rice",
]

# The keywords of the nodes and the question in crates/data/tests/matching.rs.
NODES = ["rinse rice", "boil rice rice swells", "", "salt water boil", "serve"]
QUESTION = "long rice boil"


def bleu(predicted: list[str], gold: list[str]) -> float:
    """Orders longer than the prediction are left out, which gives them precision 1."""
    weights = (0.25,) * min(len(predicted), 4)
    return float(sentence_bleu([gold], predicted, weights, SmoothingFunction().method2))


def bm25(question: list[str], nodes: list[list[str]]) -> list[float]:
    """rank_bm25's own IDF can be negative, so it is replaced by one that cannot."""
    index = BM25Okapi(nodes, k1=1.2, b=0.75)
    for word in index.idf:
        holders = sum(word in node for node in nodes)
        index.idf[word] = math.log(1 + (len(nodes) - holders + 0.5) / (holders + 0.5))
    return [round(float(score), 6) for score in index.get_scores(question)]


def main() -> None:
    for predicted in PREDICTIONS:
        print(f'("{predicted}", {bleu(predicted.split(), GOLD.split()):.12f}),')
    print("BM25:", bm25(QUESTION.split(), [node.split() for node in NODES]))


if __name__ == "__main__":
    main()
