"""What Mehet needs to know of a GraphQL document: whether it writes, and which variables it takes."""

from dataclasses import dataclass
from functools import lru_cache

from django.utils.translation import gettext as _

from connectors.network.address_guard import ANY

MOST_TOKENS = 5000


@dataclass(frozen=True)
class Document:
    text: str
    is_mutation: bool
    root: str  # The field that it asks for, or ANY if there may be several.
    variables: dict[str, str]  # Their types.
    required: list[str]


@lru_cache(maxsize=1024)
def parse_document(text: str) -> Document:
    """Raises ValueError with the cause."""
    import graphql  # It is slow to import, and most installations never need it.

    try:
        definitions = graphql.parse(text, max_tokens=MOST_TOKENS).definitions
    except graphql.GraphQLError as error:
        raise ValueError(_("This is not valid GraphQL. %s") % error.message) from None
    except RecursionError:
        raise ValueError(_("The GraphQL is nested too deeply.")) from None
    operations = [each for each in definitions if isinstance(each, graphql.OperationDefinitionNode)]
    if len(operations) != 1 or operations[0].operation is graphql.OperationType.SUBSCRIPTION:
        raise ValueError(_("The GraphQL needs exactly one query or mutation."))
    [operation] = operations
    roots = {
        each.name.value if isinstance(each, graphql.FieldNode) else ANY for each in operation.selection_set.selections
    }
    declared = {each.variable.name.value: each for each in operation.variable_definitions or ()}
    types = {name: graphql.print_ast(each.type) for name, each in declared.items()}
    return Document(
        text=text,
        is_mutation=operation.operation is graphql.OperationType.MUTATION,
        root=roots.pop() if len(roots) == 1 else ANY,
        variables=types,
        required=[name for name, each in declared.items() if types[name].endswith("!") and each.default_value is None],
    )
