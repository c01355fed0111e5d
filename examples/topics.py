"""Find topics, and the typical text of each. Dense embeddings work just as these sparse vectors do."""

from sklearn.feature_extraction.text import TfidfVectorizer

from centroidal import choose_k

texts = [
    "my card was declined at the shop",
    "card declined again today",
    "why is my new card declined",
    "the declined card works nowhere",
    "the parcel delivery is late",
    "late delivery, where is my parcel",
    "parcel lost during delivery",
    "change the delivery address of a parcel",
    "reset my login password",
    "the password fails at login",
    "forgot the password for my login",
    "login asks for an old password",
]
words = TfidfVectorizer(stop_words="english")
model = choose_k(words.fit_transform(texts), metric="cosine", random_state=0).model

for center, size, typical in zip(model.cluster_centers_, model.cluster_sizes_, model.exemplars_, strict=True):
    top = sorted(words.get_feature_names_out()[center.argsort()[-2:]])
    print(f"{size} texts on {' and '.join(top)}, such as {texts[typical]!r}")
