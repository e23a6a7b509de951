import random

import pytest

from midas.rows import Row

VOCABULARY = {
    "English": "the printer of our team stopped after an update and login fails with this account",
    "German": "der Drucker ist nach dem Update nicht mehr mit unserem Konto und das Netz verbunden",
}


class Writer:
    """Seeded random wording."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.language = "English"

    def pick(self, *values):
        return self.random.choice(values)

    def phrase(self, low=5, high=9):
        words = VOCABULARY[self.language].split()
        return " ".join(self.random.sample(words, self.random.randint(low, high)))

    def english(self):
        self.language = "English"
        return self.phrase()

    def chinese(self):
        letters = "打印机无法连接网络账户登录失败退款订单系统升级错误"
        return "".join(self.random.sample(letters, self.random.randint(6, 14)))


@pytest.fixture
def table():
    """Makes rows whose references `style` writes, given a Writer."""

    def make(style, size=60, seed=0, languages=("English",)):
        writer = Writer(seed)
        rows = []
        for number in range(size):
            writer.language = languages[number % len(languages)]
            text = writer.phrase(12, 14)
            rows.append(Row(id=number, input=text, references=(style(writer),)))
        return rows

    return make
