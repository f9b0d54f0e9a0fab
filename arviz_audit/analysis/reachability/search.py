"""Find the project's names from which an interval, ArviZ itself or an rcParams write is reachable."""

from collections.abc import Callable, Hashable, Iterable, Iterator

from msgspec import Struct

from arviz_audit.analysis.rcparams.writes import has_rcparams_reference
from arviz_audit.analysis.text_patterns import may_compute_interval
from arviz_audit.core.run_cache import cache_per_run
from arviz_audit.documents.words import extract_words, strip_prose
from arviz_audit.project.module_index import Module, SourceCode

MAX_CACHED_FEATURES = 2048
ModuleMember = tuple[Module, str]  # a top-level name of a module


class ReachabilitySearch[Node: Hashable]:
    """A breadth-first search for a goal node. Results are memoized, so many queries cost one traversal."""

    def __init__(self, expand: Callable[[Node], Iterable[Node] | None]) -> None:
        """`expand` returns the successors of a node, or None if the node is a goal."""
        self._expand = expand
        self._reaching_nodes: set[Node] = set()
        self.dead_ends: set[Node] = set()

    def can_reach_goal(self, starts: Iterable[Node]) -> bool:
        predecessors: dict[Node, Node | None] = dict.fromkeys(starts)
        pending = list(predecessors)
        for node in pending:  # `pending` grows during the iteration
            if node in self.dead_ends:
                continue
            successors = None if node in self._reaching_nodes else self._expand(node)
            if successors is None:
                ancestor: Node | None = node
                while ancestor is not None:
                    self._reaching_nodes.add(ancestor)
                    ancestor = predecessors[ancestor]
                return True
            for successor in successors:
                if successor not in predecessors:
                    predecessors[successor] = node
                    pending.append(successor)
        self.dead_ends.update(pending)
        return False


def iter_reachable[Node: Hashable](
    starts: Iterable[Node], get_successors: Callable[[Node], Iterable[Node]]
) -> Iterator[Node]:
    """Yield `starts` and every node reachable from them, once each."""
    pending = list(visited := set(starts))
    for node in pending:  # `pending` grows during the iteration
        yield node
        pending += (unvisited := set(get_successors(node)) - visited)
        visited |= unvisited


def iter_imported_members(source: SourceCode, words: frozenset[str]) -> Iterator[ModuleMember]:
    """Yield the members of project modules that code with `words` may use through `source`'s imports."""
    imports = source.local_imports
    for local_name in [*(words & imports.keys()), *(["*"] if "*" in imports else [])]:
        for module, name in imports[local_name]:
            yield from [(module, name)] if name not in ("", "*") else _iter_module_attributes(module, words)


def iter_referenced_members(source: SourceCode, words: frozenset[str]) -> Iterator[ModuleMember]:
    """Yield the imported members and, if `source` is a module, its definitions that `words` may name."""
    if isinstance(source, Module):
        yield from ((source, name) for name in words & source.definitions.keys())
    yield from iter_imported_members(source, words)


def _iter_module_attributes(module: Module, words: frozenset[str]) -> Iterator[ModuleMember]:
    for current in _iter_accessible_modules(module, words):
        yield from ((current, name) for name in words & current.definitions.keys())
        yield from ((current, name) for name in words & current.local_imports.keys())


def _iter_accessible_modules(module: Module, words: frozenset[str]) -> Iterator[Module]:
    """Yield `module` and the modules that code with `words` can access as its attributes."""
    modules = [module]
    for current in modules:  # `modules` grows during the iteration
        yield current
        children = [*map(current.get_submodule, words & current.submodule_names)]
        children += [
            target
            for local_name in (words | {"*"}) & current.local_imports.keys()
            for target, name in current.local_imports[local_name]
            if name in ("", "*")
        ]
        modules += [target for target in children if target and target not in modules]


class CodeFeatures(Struct):
    """Features of the executable text of an imported function or class."""

    words: frozenset[str]
    computes_bounds: bool
    has_rcparams_reference: bool


@cache_per_run(MAX_CACHED_FEATURES)
def extract_code_features(code: str) -> CodeFeatures:
    words = extract_words(text := strip_prose(code))
    return CodeFeatures(words, may_compute_interval(text, words), has_rcparams_reference(text))


def create_member_search(is_goal: Callable[[Module, CodeFeatures], bool]) -> ReachabilitySearch[ModuleMember]:
    def expand_member(member: ModuleMember) -> Iterable[ModuleMember] | None:
        module, name = member
        if name not in module.definitions:
            return _find_import_origins(member)
        features = extract_code_features(module.definitions[name].text)
        return None if is_goal(module, features) else iter_referenced_members(module, features.words)

    return ReachabilitySearch(expand_member)


@cache_per_run()
def get_interval_search() -> ReachabilitySearch[ModuleMember]:
    return create_member_search(lambda _, features: features.computes_bounds)


def may_call_rcparams_user(source: SourceCode, words: frozenset[str]) -> bool:
    """Return whether code with `words` may call an imported function that references rcParams directly."""
    members = resolve_definitions(iter_imported_members(source, words))
    return any(
        extract_code_features(module.definitions[name].text).has_rcparams_reference
        for module, name in members
    )


def resolve_definitions(members: Iterable[ModuleMember]) -> Iterator[ModuleMember]:
    """Yield the definitions that `members` refer to, following re-exports."""
    return (
        (module, name)
        for module, name in iter_reachable(members, _find_import_origins)
        if name in module.definitions
    )


def _find_import_origins(member: ModuleMember) -> Iterable[ModuleMember]:
    """Return the members that `member` may be imported from; empty if its own module defines it."""
    module, name = member
    return () if name in module.definitions else iter_imported_members(module, frozenset({name}))


@cache_per_run()
def get_arviz_search() -> ReachabilitySearch[ModuleMember]:
    def expand_member(member: ModuleMember) -> Iterable[ModuleMember] | None:
        module, name = member
        if name in _find_arviz_names(module) or "*" in _find_arviz_names(module):
            return None
        imports = module.local_imports
        star_members = [(target, name) for target, _ in imports.get("*", ())]
        return star_members + [
            (target, imported_name) for target, imported_name in imports.get(name, ()) if imported_name
        ]

    return ReachabilitySearch(expand_member)


@cache_per_run()
def _find_arviz_names(module: Module) -> frozenset[str]:
    """Return the names that `module` binds to ArviZ or its members, by an import or a simple assignment."""
    if "arviz" not in module.text:
        return frozenset()
    names = {imported.local_name for imported in module.imports if imported.module.startswith("arviz")}
    aliases = (line.partition(" = ") for line in module.top_level_text.split("\n") if " = " in line)
    return frozenset(names).union(
        target.strip() for target, _, value in aliases if not names.isdisjoint(extract_words(value))
    )


def uses_arviz_reexport(source: SourceCode, words: frozenset[str]) -> bool:
    """Return whether code with `words` may import ArviZ, or one of its functions, via a project module."""
    members = []
    for local_name in (words | {"*"}) & source.local_imports.keys():
        for module, name in source.local_imports[local_name]:
            if name not in ("", "*"):
                members.append((module, name))
                continue
            for submodule in _iter_accessible_modules(module, words):
                arviz_names = _find_arviz_names(submodule)
                candidates = (
                    words
                    if "*" in arviz_names
                    else words & arviz_names | words & submodule.local_imports.keys()
                )
                members += [(submodule, word) for word in candidates]
    return get_arviz_search().can_reach_goal(members)
