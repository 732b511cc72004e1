// Batch names are text, but where they are all numbers they should sort as numbers.
(window.dashAgGridFunctions ??= {}).byNumber = (first, second) => first - second;
