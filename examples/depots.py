"""Place three depots among cities, by population and great-circle distance."""

import numpy as np

from centroidal import KMeans, KMedoids

cities = {  # latitude, longitude, and roughly the millions of people
    "Auckland": (-36.8, 174.8, 1.7),
    "Sydney": (-33.9, 151.2, 5.3),
    "Apia": (-13.8, -171.8, 0.04),
    "Tokyo": (35.7, 139.7, 37),
    "Seoul": (37.6, 127.0, 26),
    "Osaka": (34.7, 135.5, 19),
    "Los Angeles": (34.1, -118.2, 13),
    "Seattle": (47.6, -122.3, 4),
    "Honolulu": (21.3, -157.9, 1),
}
names, table = np.array(list(cities)), np.array(list(cities.values()))
places, people = table[:, :2], table[:, 2]

anywhere = KMeans(3, metric="haversine", random_state=0).fit(places, sample_weight=people)
print("Depots anywhere:", anywhere.cluster_centers_.round(1).tolist())

in_cities = KMedoids(3, metric="haversine", random_state=0).fit(places, sample_weight=people)
for j, depot in enumerate(names[in_cities.medoid_indices_]):
    print(f"{depot} serves {', '.join(names[in_cities.labels_ == j])}")
print(f"The average person is {in_cities.inertia_ / people.sum():.0f} km from a depot.")
