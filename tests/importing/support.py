from harness.importing.texts import read_texts


def texts_in(data):
    return [said.text for said in read_texts(data)]
