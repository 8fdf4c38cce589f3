find_program(PYTHON python3 REQUIRED)

add_test(NAME Scripts.Layering COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/layering_test.py)
add_test(NAME Scripts.CondaRecipe COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/recipe_test.py)
add_test(NAME Manual.Links COMMAND ${PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/links_test.py)
add_test(NAME Scripts.ApiReference COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/api_reference.sh ${PROJECT_SOURCE_DIR})
