"""The public typed graphs, as flags of `gnn train`."""

from dataclasses import dataclass

from benches.common.harness import AS_PAPERS, data_file

# The models whose default run may take twice DisenHAN's time.
RIVALS = ("magnn", "neuacf", "mcrec", "fmg", "gcmc")


@dataclass(frozen=True)
class TypedSet:
    name: str
    interactions: str
    split: str
    relations: dict[str, str]

    @property
    def path(self) -> str:
        return str(data_file(self.name, self.interactions))

    def files(self) -> list[str]:
        return [str(data_file(self.name, file)) for file in self.relations.values()]

    def flags(self, is_typed: bool = True) -> list[str]:
        pairs = zip(self.relations, self.files(), strict=True)
        relations = [f"--relation={name}={file}" for name, file in pairs if is_typed]
        return [self.path, "--split", self.split, *AS_PAPERS, *relations]


AMAZON = TypedSet(
    "hin-amazon",
    "user_item.dat",
    "time-per-user",
    {
        "item:brand:brand": "item_brand.dat",
        "item:category:category": "item_category.dat",
        "item:view:view": "item_view.dat",
    },
)
# Its files of nearest neighbours are left out, since they were computed from all ratings.
MOVIELENS = TypedSet(
    "hin-movielens",
    "user_movie.dat",
    "time-per-user",
    {
        "item:genre:genre": "movie_genre.dat",
        "user:age:age": "user_age.dat",
        "user:occupation:occupation": "user_occupation.dat",
    },
)
YELP = TypedSet(
    "hin-yelp",
    "user_business.dat",
    "random",
    {
        "item:city:city": "business_city.dat",
        "item:category:category": "business_category.dat",
        "user:friend:user": "user_user.dat",
        "user:compliment:compliment": "user_compliment.dat",
    },
)
SETS = {each.name: each for each in (AMAZON, MOVIELENS, YELP)}
